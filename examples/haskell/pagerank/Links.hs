{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE OverloadedStrings #-}

-- | Reads files of links in chunks, each of which can be read without the others.
module Links (Vertex, Links, Chunk, chunksOf, readChunk) where

import Control.Monad (unless)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Unsafe (unsafeUseAsCString)
import qualified Data.Vector.Unboxed as Vector
import qualified Data.Vector.Unboxed.Mutable as Mutable
import Data.Word (Word64, Word8)
import Foreign (peekByteOff)
import System.IO

type Vertex = Word64

type Links = Vector.Vector (Vertex, Vertex)

-- | A file, its size and an offset. It stands for the lines that start within 'chunkSize' bytes of that.
type Chunk = (FilePath, Int, Int)

chunkSize :: Int
chunkSize = 1024 * 1024

chunksOf :: FilePath -> IO [Chunk]
chunksOf path = do
  size <- withBinaryFile path ReadMode (sizeOf path)
  pure [(path, size, start) | start <- [0, chunkSize .. size - 1]]

sizeOf :: FilePath -> Handle -> IO Int
sizeOf path file = do
  seekable <- hIsSeekable file
  unless seekable (errorWithoutStackTrace (path ++ " cannot be read in parts; save it as a regular file first"))
  fromInteger <$> hFileSize file

readChunk :: Chunk -> IO Links
readChunk (path, size, start) = do
  (offset, text) <- withBinaryFile path ReadMode $ \file -> do
    sizeHere <- sizeOf path file
    unless (sizeHere == size) (errorWithoutStackTrace (path ++ " has changed, or is not the same on every host"))
    wholeLines start file
  parse text >>= either (complain path offset text) pure

-- | A chunk's offset and its text, which ends with a newline.
wholeLines :: Int -> Handle -> IO (Int, ByteString)
wholeLines start file = do
  -- The byte before the chunk tells whether a line starts with it.
  let from = max 0 (start - 1)
  hSeek file AbsoluteSeek (toInteger from)
  block <- Bytes.hGet file (start + chunkSize - from)
  let text
        | start > 0 = Bytes.drop 1 (Bytes.dropWhile (not . endsLine) block)
        | "\xEF\xBB\xBF" `Bytes.isPrefixOf` block = Bytes.drop 3 block
        | otherwise = block
  rest <-
    if Bytes.null text || endsLine (Bytes.last text)
      then pure []
      else Lazy.toChunks . Lazy.takeWhile (not . endsLine) <$> Lazy.hGetContents file
  let !whole = Bytes.concat (text : rest ++ [Bytes.singleton lineFeed])
  pure (from + Bytes.length block - Bytes.length text, whole)

-- | The links, or the offset of a fault. The final newline stops every loop within a line.
parse :: ByteString -> IO (Either Int Links)
parse text = unsafeUseAsCString text $ \memory -> do
  links <- Mutable.unsafeNew (Bytes.length text `quot` shortestLine)
  let byteAt = peekByteOff memory :: Int -> IO Word8
      -- @found@ counts the numbers of this line, and @from@ and @to@ are the last two.
      scan :: Int -> Int -> Int -> Vertex -> Vertex -> IO (Either Int Links)
      scan !count !at !found !from !to = byteAt at >>= decide
        where
          decide byte
            | isDigit byte = number count at found to 0
            | endsLine byte = endLine
            | isSeparator byte = scan count (at + 1) found from to
            | isComment (lineFrom at text) = scan count (at + Bytes.length (lineFrom at text)) found from to
            | otherwise = pure (Left at)
          endLine
            | found == 2 = Mutable.unsafeWrite links count (from, to) >> startLine (count + 1) (at + 1)
            | found == 0 = startLine count (at + 1)
            | otherwise = pure (Left at)
      number !count !at !found !before !value = byteAt at >>= decide
        where
          decide byte
            | not (isDigit byte) = scan count at (found + 1) before value
            | value < maxBound `quot` 10 || value == maxBound `quot` 10 && digit <= maxBound `rem` 10 =
              number count (at + 1) found before (10 * value + digit)
            | otherwise = pure (Left at)
            where
              digit = fromIntegral (byte - ascii '0')
      startLine count at
        | at < Bytes.length text = scan count at 0 0 0
        | otherwise = Right <$> Vector.unsafeFreeze (Mutable.take count links)
  startLine 0 0
  where
    shortestLine = Bytes.length "1 2\n"

-- | For a fault in the text at this offset. Only now are lines counted, as that means reading the file
-- from its start.
complain :: FilePath -> Int -> ByteString -> Int -> IO a
complain path offset text fault = do
  before <- Lazy.take (fromIntegral (offset + fault)) <$> Lazy.readFile path
  let (number, _) = Lazy.foldl' count (1 :: Int, 0) before
      count (!soFar, previous) byte = (soFar + fromEnum (endsLine byte && (previous, byte) /= (carriageReturn, lineFeed)), byte)
      line = lineFrom (maybe 0 (+ 1) (Bytes.findIndexEnd endsLine (Bytes.take fault text))) text
      cause
        | 0 `Bytes.elem` text = "this is not plain text; unpack it, or save it as UTF-8"
        | otherwise = "expected FROM TO, two whole numbers from 0 to 2^64 - 1, or a # comment, not " ++ show (Bytes.take 60 line)
  errorWithoutStackTrace (path ++ ": line " ++ show number ++ ": " ++ cause)

-- | A spreadsheet's error in the first column would otherwise pass for one.
isComment :: ByteString -> Bool
isComment line = "#" `Bytes.isPrefixOf` line && not (any (`Bytes.isPrefixOf` line) errors)
  where
    errors = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"]

lineFrom :: Int -> ByteString -> ByteString
lineFrom at = Bytes.takeWhile (not . endsLine) . Bytes.drop at

ascii :: Char -> Word8
ascii = fromIntegral . fromEnum

lineFeed, carriageReturn :: Word8
lineFeed = ascii '\n'
carriageReturn = ascii '\r'

isDigit, endsLine, isSeparator :: Word8 -> Bool
isDigit byte = byte - ascii '0' < 10
endsLine byte = byte == lineFeed || byte == carriageReturn
isSeparator byte = byte == ascii ' ' || byte == ascii '\t' || byte == ascii ',' || byte == ascii ';' || byte == ascii '"'
