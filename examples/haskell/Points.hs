{-# LANGUAGE OverloadedStrings #-}

-- | Reads a table of numbers from a CSV file, as spreadsheets save it.
module Points (Points (..), readPoints) where

import Control.Monad (unless, when, zipWithM)
import Data.ByteString (ByteString)
import qualified Data.ByteString.Char8 as Bytes
import qualified Data.ByteString.Lazy as Lazy
import Data.Char (isDigit, ord, toLower)
import Data.Csv (DecodeOptions (..), HasHeader (..), parseField, runParser)
import Data.Csv.Streaming (Records (..), decodeWith)
import Data.Either (isLeft)
import Data.List (dropWhileEnd, find)
import Data.Maybe (fromMaybe)
import qualified Data.Vector.Unboxed as Vector

-- | Row after row.
data Points = Points {dimensions :: Int, coordinates :: Vector.Vector Double}

-- | Blank rows are skipped, and so is a first row with no number in it. Cells may be parted by
-- commas, tabs or semicolons; with the last two, a comma is a decimal point.
readPoints :: FilePath -> IO Points
readPoints path = do
  text <- Bytes.readFile path
  either (\cause -> errorWithoutStackTrace (path ++ ": " ++ cause)) pure (parse text)

parse :: ByteString -> Either String Points
parse text = do
  when (Bytes.elem '\0' text) (Left "it holds a zero byte; save it as CSV in UTF-8, not UTF-16")
  let allLines = linesOf (fromMaybe text (Bytes.stripPrefix "\xEF\xBB\xBF" text))
      lastLine = fromMaybe "" (find (not . Bytes.null) (map Bytes.strip (reverse allLines)))
      separator = fromMaybe ',' (find (`Bytes.elem` lastLine) (";\t" :: String))
      -- cassava skips blank lines, which would put the rows' numbers out.
      kept line = if Bytes.null line || "sep=" `Bytes.isPrefixOf` line then " " else line
      records = decodeWith (DecodeOptions (fromIntegral (ord separator))) NoHeader (Lazy.fromStrict (Bytes.unlines (map kept allLines)))
  rows <- filter (not . null . snd) <$> rowsOf 1 records
  case dropHeader (cell separator) rows of
    [] -> Left "it has no rows of numbers"
    points@((_, first) : _) ->
      Points (length first) . Vector.concat <$> mapM (point (cell separator) (length first)) points

linesOf :: ByteString -> [ByteString]
linesOf = concatMap splitAtReturns . Bytes.lines
  where
    splitAtReturns line = case Bytes.split '\r' (fromMaybe line (Bytes.stripSuffix "\r" line)) of
      [] -> [""]
      parts -> parts

-- | With their numbers, and without the empty cells at their ends.
rowsOf :: Int -> Records [ByteString] -> Either String [(Int, [ByteString])]
rowsOf row (Cons (Right cells) rest) = ((row, dropWhileEnd Bytes.null (map Bytes.strip cells)) :) <$> rowsOf (row + 1) rest
rowsOf _ (Nil Nothing _) = Right []
rowsOf row _ = Left ("row " ++ show row ++ ": a quotation mark is out of place")

dropHeader :: (ByteString -> Either String Double) -> [(Int, [ByteString])] -> [(Int, [ByteString])]
dropHeader number ((_, cells) : rest) | all isName cells = rest
  where
    -- A spreadsheet's error values, such as #N/A, are bad cells and not names.
    isName text = isLeft (number text) && not ("#" `Bytes.isPrefixOf` text && Bytes.any (`Bytes.elem` "/!?") text)
      && Bytes.map toLower text `notElem` ["nan", "inf", "-inf"]
dropHeader _ rows = rows

point :: (ByteString -> Either String Double) -> Int -> (Int, [ByteString]) -> Either String (Vector.Vector Double)
point number width (row, cells) = do
  values <- zipWithM (\column -> either (refuse . ((", column " ++ show column ++ ": ") ++)) Right . number) [1 :: Int ..] cells
  unless (length cells == width) . refuse $
    ": it has " ++ show (length cells) ++ " cells, but the first row of numbers has " ++ show width
  pure $! Vector.fromListN width values
  where
    refuse cause = Left ("row " ++ show row ++ cause)

cell :: Char -> ByteString -> Either String Double
cell separator text = case runParser (parseField (withBothParts pointed)) of
  Right value | not (isInfinite value) -> Right value
  _ -> Left (show (Bytes.take 40 text) ++ " is not a number")
  where
    pointed = if separator == ',' then text else Bytes.map (\letter -> if letter == ',' then '.' else letter) text
    -- cassava wants 0.5 for .5.
    withBothParts number = case Bytes.span (`Bytes.elem` "+-") number of
      (sign, rest) | "." `Bytes.isPrefixOf` rest && Bytes.any isDigit (Bytes.take 2 rest) -> sign <> "0" <> rest
      _ -> number
