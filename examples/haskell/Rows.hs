{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE OverloadedStrings #-}

-- | Cuts a CSV file into cells, as spreadsheets and data frames save it.
module Rows (Row (place, cellCount), Cell (..), parseRows, size, cells, cellAt, isNumber, decoded, folded) where

import Control.Applicative ((<|>))
import Control.Monad (when)
import Data.ByteString (ByteString)
import qualified Data.ByteString.Char8 as Bytes
import qualified Data.ByteString.Lazy as Lazy
import Data.Char (isDigit, ord, toLower)
import Data.Csv (DecodeOptions (..), HasHeader (..), parseField, runParser)
import Data.Csv.Streaming (Records (..), decodeWith)
import Data.List (dropWhileEnd, find)
import Data.Maybe (fromMaybe, isJust)
import Data.Text (Text)
import qualified Data.Text as Text
import Data.Text.Encoding (decodeUtf8With)
import Data.Text.Encoding.Error (lenientDecode)
import qualified Data.Vector.Unboxed as Vector

-- | Packed, as a file may have millions of cells.
data Row = Row
  { place :: !Int,
    -- | Even the empty ones at the end, which the other fields lack.
    cellCount :: !Int,
    -- | Parted by zero bytes.
    texts :: !ByteString,
    -- | NaN for what is not a number.
    numbers :: !(Vector.Vector Double)
  }

data Cell = Cell {written :: ByteString, value :: Maybe Double}

size :: Row -> Int
size = Vector.length . numbers

cells :: Row -> [Cell]
cells row = map (`cellAt` row) [1 .. size row]

-- | From 1.
cellAt :: Int -> Row -> Cell
cellAt column row = case numbers row Vector.!? (column - 1) of
  Nothing -> Cell "" Nothing
  Just number -> Cell (Bytes.split '\0' (texts row) !! (column - 1)) (if isNaN number then Nothing else Just number)

isNumber :: Cell -> Bool
isNumber = isJust . value

decoded, folded :: Cell -> Text
decoded = decodeUtf8With lenientDecode . written
folded = Text.toCaseFold . decoded

-- | Those that are not blank.
parseRows :: ByteString -> Either String [Row]
parseRows text = do
  when (Bytes.elem '\0' text) (Left "it holds a zero byte; save it as CSV in UTF-8, not UTF-16")
  let allLines = linesOf (fromMaybe text (Bytes.stripPrefix "\xEF\xBB\xBF" text))
  case allLines of
    first : rest | Just separator <- declaredSeparator first -> rowsOf separator ("" : rest)
    _ -> rowsOf (separatorOf allLines) allLines

linesOf :: ByteString -> [ByteString]
linesOf = concatMap splitAtReturns . Bytes.lines
  where
    splitAtReturns line = case Bytes.split '\r' (fromMaybe line (Bytes.stripSuffix "\r" line)) of
      [] -> [""]
      parts -> parts

-- | Excel's @sep=;@
declaredSeparator :: ByteString -> Maybe Char
declaredSeparator line =
  fst <$> (Bytes.uncons =<< Bytes.stripPrefix "sep=" (Bytes.map toLower (Bytes.filter (/= '"') line)))

-- | The first that sets a number apart in the last lines, where no title can mislead.
separatorOf :: [ByteString] -> Char
separatorOf allLines = fromMaybe ',' (find (partsAnyOf 3) (";\t," :: String) <|> find (partsAnyOf 1) (" " :: String))
  where
    partsAnyOf count separator = any (either (const False) (any parted) . rowsOf separator . pure) (take count lastLines)
    parted row = cellCount row > 1 && any isNumber (cells row)
    lastLines = reverse (filter (Bytes.any isDigit) allLines)

rowsOf :: Char -> [ByteString] -> Either String [Row]
rowsOf separator = go [] 1 . decodeWith (DecodeOptions (fromIntegral (ord separator))) NoHeader . Lazy.fromStrict . Bytes.unlines . map kept
  where
    kept line
      | Bytes.null line = " " -- cassava skips blank lines, which would put the rows' numbers out
      | "#" `Bytes.isPrefixOf` line = Bytes.filter (`Bytes.notElem` "\" ") line -- so that prose makes no cells
      | otherwise = line
    go rows !at (Cons (Right fields) rest) =
      let stripped = (if separator == ' ' then filter (not . Bytes.null) else id) (map Bytes.strip fields)
          filled = dropWhileEnd Bytes.null stripped
          !row = Row at (length stripped) (Bytes.intercalate "\0" filled) (Vector.fromListN (length filled) (map (numberIn separator) filled))
       in if null filled then go rows (at + 1) rest else go (row : rows) (at + 1) rest
    go rows _ (Nil Nothing _) = Right (reverse rows)
    go _ at _ = Left ("row " ++ show at ++ ": a quotation mark is out of place")

-- | A comma that does not part cells is a decimal point.
numberIn :: Char -> ByteString -> Double
numberIn separator text = case runParser (parseField (withBothParts pointed)) of
  Right number | not (isInfinite number) -> number
  _ -> 0 / 0
  where
    pointed = if separator == ',' then text else Bytes.map (\letter -> if letter == ',' then '.' else letter) text
    -- cassava wants 0.5 for .5.
    withBothParts number = case Bytes.span (`Bytes.elem` "+-") number of
      (sign, rest) | "." `Bytes.isPrefixOf` rest && Bytes.any isDigit (Bytes.take 2 rest) -> sign <> "0" <> rest
      _ -> number
