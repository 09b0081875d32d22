{-# LANGUAGE OverloadedStrings #-}

-- | Finds a table's rows and its columns' names among titles, comments and totals.
module Table (Table (..), findTable, countsRows) where

import Control.Monad (forM_, unless)
import qualified Data.ByteString.Char8 as Bytes
import Data.List (dropWhileEnd, partition)
import Rows

data Table = Table
  { columnCount :: Int,
    -- | Any row above the numbers that is as wide as they are may be the one with the names.
    headers :: [[Cell]],
    -- | The header is one name short, and nothing shows which.
    lacksName :: Bool,
    body :: [Row],
    remarks :: [String]
  }

findTable :: [Row] -> Either String Table
findTable rows = case splitAt (length heading) rows of
  (_, []) -> Left "it has no rows of numbers"
  (_, below@(first : _)) -> do
    forM_ below $ \row ->
      unless (cellCount row == cellCount first || size row == size first) . Left $
        "row " ++ show (place row) ++ ": it has " ++ show (size row) ++ " cells, but the first row of numbers has " ++ show (size first)
    let (points, totals) = splitTotal below
        width = maximum (map size points)
        fits row = size row == width || (size row > width && cellCount row == cellCount first)
        (comments, plain) = partition isComment (filter fits heading)
        full = if null plain then comments else plain
        -- R's write.table gives the row names no name.
        isShort row = not (isComment row) && size row > 1 && size row == width - 1 && cellCount row < cellCount first
        short = [row | null full, row <- take 1 (reverse heading), isShort row]
        hasRowNames = countsRows 1 points || not (any (isNumber . cellAt 1) points)
        header = map place (full ++ short)
    pure
      Table
        { columnCount = width,
          headers = map cells full ++ [Cell "" Nothing : cells row | hasRowNames, row <- short],
          lacksName = not (null short || hasRowNames),
          body = points,
          remarks =
            [about row "is left out, as it lies above the table" | row <- heading, [place row] /= header]
              ++ [about first "is taken as a point; if it is a header, begin it with #" | null header, mayBeHeader first]
              ++ [about row "is left out, as a total" | row <- totals]
        }
  where
    -- A short row is a title only above a header: below one it is a fault.
    heading = dropWhileEnd (not . isText) (takeWhile (\row -> isText row || size row < lastSize) rows)
    lastSize = size (last rows)
    mayBeHeader row = not (all isNumber (cells row)) || (size row > 1 && hasDefaultNames (cells row))
    about row remark = "row " ++ show (place row) ++ " " ++ remark

-- | If other rows have the same label, it is a class.
splitTotal :: [Row] -> ([Row], [Row])
splitTotal rows = case reverse rows of
  final : rest@(_ : _) | isTotal final && not (any isTotal rest) -> (reverse rest, [final])
  _ -> (rows, [])
  where
    isTotal = any ((`elem` ["total", "totals", "grand total", "sum"]) . folded) . cells

isText :: Row -> Bool
isText row = isComment row || (place row == 1 && fromPandas (cells row)) || (not (any isNumber (cells row)) && 2 * gaps <= size row)
  where
    gaps = length (filter isGap (cells row))
    fromPandas (corner : rest) = Bytes.null (written corner) && hasDefaultNames rest
    fromPandas [] = False

-- | pandas names columns 0, 1, 2 and so on.
hasDefaultNames :: [Cell] -> Bool
hasDefaultNames = and . zipWith (\index name -> written name == Bytes.pack (show index)) [0 :: Int ..]

isComment :: Row -> Bool
isComment row = "#" `Bytes.isPrefixOf` written (cellAt 1 row) && (size row == 1 || not (isGap (cellAt 1 row)))

-- | What stands for a missing number, such as a spreadsheet's #N/A, #REF! or ####.
isGap :: Cell -> Bool
isGap cell =
  folded cell `elem` ["", "na", "n/a", "nan", "null", "none", "inf", "-inf", "?", "-", "#n/a", "#nv"]
    || ("#" `Bytes.isPrefixOf` text && Bytes.length text > 2 && Bytes.last text `Bytes.elem` "!?#")
  where
    text = written cell

-- | Whether a column holds 0, 1, 2 and so on, or the same from 1.
countsRows :: Int -> [Row] -> Bool
countsRows column rows = any (\start -> and (zipWith (==) (map Just [start ..]) (map (value . cellAt column) rows))) [0, 1]
