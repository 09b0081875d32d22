{-# LANGUAGE OverloadedStrings #-}

-- | Reads points from the columns of a CSV file that hold coordinates.
module Points (Points (..), readPoints) where

import Control.Monad (forM_, when)
import qualified Data.ByteString.Char8 as Bytes
import Data.Char (isDigit, isLetter, isLower, isPrint)
import qualified Data.Char as Char
import Data.List (nub)
import Data.Maybe (mapMaybe)
import Data.Text (Text)
import qualified Data.Text as Text
import qualified Data.Vector.Unboxed as Vector
import GHC.Foreign (peekCStringLen, withCStringLen)
import GHC.IO.Encoding (getFileSystemEncoding, utf8)
import Rows
import System.IO (hPutStrLn, stderr)
import Table

-- | Row after row.
data Points = Points {dimensions :: Int, coordinates :: Vector.Vector Double}

-- | Takes the value of --columns, if there is one. Says on standard error what it leaves out.
readPoints :: Maybe String -> FilePath -> IO Points
readPoints option path = do
  choice <- traverse asUtf8 option
  text <- Bytes.readFile path
  either (errorWithoutStackTrace . located) (\(said, points) -> points <$ mapM_ (hPutStrLn stderr . located) said) $ do
    table <- findTable =<< parseRows text
    (said, columns) <- maybe (evidentColumns table) (fmap pure . chosenColumns table) choice
    points <- pointsIn columns (body table)
    pure (remarks table ++ said, points)
  where
    located = ((path ++ ": ") ++)

-- | In the C locale, an argument's bytes arrive undecoded.
asUtf8 :: String -> IO Text
asUtf8 argument = do
  encoding <- getFileSystemEncoding
  Text.pack <$> withCStringLen encoding argument (peekCStringLen utf8)

pointsIn :: [Int] -> [Row] -> Either String Points
pointsIn columns rows = do
  forM_ rows $ \row -> forM_ columns $ \column -> case cellAt column row of
    cell@(Cell _ Nothing) ->
      inDoubt ("row " ++ show (place row) ++ ", column " ++ show column ++ ": " ++ quoted (decoded cell) ++ " is not a number")
    _ -> pure ()
  pure $! Points (length columns) (Vector.fromList [x | row <- rows, column <- columns, Just x <- [value (cellAt column row)]])

-- | With remarks.
evidentColumns :: Table -> Either String ([String], [Int])
evidentColumns table = do
  when (lacksName table) . inDoubt $
    "it has " ++ show (columnCount table) ++ " columns under " ++ show (columnCount table - 1) ++ " names"
  forM_ kept $ \column -> forM_ (filter isKey (namesOf table column)) $ \name ->
    inDoubt ("column " ++ show column ++ " is named " ++ quoted (decoded name) ++ ", so it may not be a coordinate")
  when (null kept) (inDoubt "it has no named column of numbers")
  pure (mapMaybe remark everyColumn, kept)
  where
    everyColumn = [1 .. columnCount table]
    unnamed = takeWhile (\column -> nub (map written (namesOf table column)) == [""]) everyColumn
    labels = filter (\column -> all (isLabel . cellAt column) (body table)) everyColumn
    kept = filter (`notElem` unnamed ++ labels) everyColumn
    remark column = (("column " ++ show column ++ " ") ++) <$> fate column
    fate column
      | column `elem` labels = Just "is left out, as it holds no numbers"
      | column `elem` unnamed = Just "is left out, as row numbers: it has no name"
      | length (body table) > 2 && countsRows column (body table) = Just "counts the rows, but is taken as a coordinate; --columns can leave it out"
      | otherwise = Nothing

-- | Not €5, 12 kg or 1,234, which may be coordinates.
isLabel :: Cell -> Bool
isLabel cell = not (isNumber cell) && (Text.any isLetter front || Text.null rest)
  where
    (front, rest) = Text.break Char.isNumber (folded cell)

-- | The usual names of a column that numbers the rows or their classes.
isKey :: Cell -> Bool
isKey name =
  folded name `elem` ["#", "no", "no.", "nr", "index", "idx", "rownames", "unnamed: 0", "...1"]
    || folded name `elem` ["class", "label", "target", "cluster", "species", "category", "group"]
    || "id" `elem` Text.split (not . isLetter) (folded name)
    || (Text.any isLower (decoded name) && any (`Text.isSuffixOf` decoded name) ["Id", "ID"])

chosenColumns :: Table -> Text -> Either String [Int]
chosenColumns table choice = do
  columns <- mapM (find . Text.strip) (Text.splitOn "," choice)
  when (nub columns /= columns) (Left "--columns names a column twice")
  pure columns
  where
    find name
      | not (Text.null name) && Text.all isDigit name = case read (Text.unpack name) of
        column | 1 <= column && column <= toInteger (columnCount table) -> Right (fromInteger column)
        _ -> Left ("--columns takes numbers from 1 to " ++ show (columnCount table) ++ ", not " ++ Text.unpack name)
      | otherwise = case filter (elem (Text.toCaseFold name) . map folded . namesOf table) [1 .. columnCount table] of
        [column] -> Right column
        found -> Left ((if null found then "no column is" else "several columns are") ++ " named " ++ quoted name ++ "; give --columns a number")

namesOf :: Table -> Int -> [Cell]
namesOf table column = map (!! (column - 1)) (headers table)

quoted :: Text -> String
quoted text = "\"" ++ [if isPrint c then c else '?' | c <- take 40 (Text.unpack text)] ++ "\""

inDoubt :: String -> Either String a
inDoubt cause = Left (cause ++ "; --columns chooses the coordinates, by name or by number from 1")
