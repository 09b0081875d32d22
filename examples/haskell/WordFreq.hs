{-# LANGUAGE StaticPointers #-}

-- | wordfreq FILE...: the ten most frequent words of UTF-8 text. A word is a run of letters.
module Main (main) where

import Control.Monad (when)
import qualified Data.ByteString.Lazy as Bytes
import Data.Char (isAscii, isAsciiLower, isAsciiUpper, isLetter)
import Data.List (sortOn)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Ord (Down (..))
import Data.Text (Text)
import qualified Data.Text as Text
import qualified Data.Text.Lazy as Lazy
import Data.Text.Lazy.Encoding (decodeUtf8With)
import MPSystem
import System.Environment (getArgs)
import System.IO (hSetEncoding, stdout, utf8)
import System.IO.Unsafe (unsafeInterleaveIO)

main :: IO ()
main = runJob $ do
  paths <- getArgs
  when (null paths) (errorWithoutStackTrace "expected the names of one or more text files")
  -- Each file is opened and read only as the PEs ask for more.
  texts <- mapM (unsafeInterleaveIO . readUtf8) paths
  counts <- mapReduce (static countWords) (static (Map.unionWith (+))) mempty (concatMap pieces texts)
  hSetEncoding stdout utf8
  putStr (unlines [show count ++ " " ++ Text.unpack word | (word, count) <- topTen counts])

readUtf8 :: FilePath -> IO Lazy.Text
readUtf8 path = decodeUtf8With refuse <$> Bytes.readFile path
  where
    refuse _ _ = errorWithoutStackTrace (path ++ " is not UTF-8 text; iconv can convert it")

-- | Cuts text into tasks, never inside a word.
pieces :: Lazy.Text -> [Text]
pieces text
  | Lazy.null text = []
  | otherwise = Lazy.toStrict (front <> restOfWord) : pieces rest
  where
    (front, back) = Lazy.splitAt 500000 text
    (restOfWord, rest) = Lazy.span inWord back

-- | 'isLetter' searches a table, which ASCII does not need.
inWord :: Char -> Bool
inWord c = if isAscii c then isAsciiLower c || isAsciiUpper c else isLetter c

countWords :: Text -> Map Text Int
countWords text =
  Map.mapKeysWith (+) Text.toLower $
    Map.fromListWith (+) [(word, 1) | word <- Text.split (not . inWord) text, not (Text.null word)]

-- | The sort is stable, so ties stay in the map's alphabetical order.
topTen :: Map Text Int -> [(Text, Int)]
topTen = take 10 . sortOn (Down . snd) . Map.toAscList
