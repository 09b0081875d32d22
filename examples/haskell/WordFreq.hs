{-# LANGUAGE StaticPointers #-}

-- | wordfreq FILE...: the ten most frequent words of UTF-8 text. A word is a run of letters
-- with their marks.
module Main (main) where

import Control.Monad (when)
import qualified Data.ByteString.Lazy as Bytes
import Data.Char (isAscii, isAsciiLower, isAsciiUpper)
import Data.List (sortOn)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Ord (Down (..))
import Data.Text (Text)
import qualified Data.Text as Text
import qualified Data.Text.Lazy as Lazy
import Data.Text.Lazy.Encoding (decodeUtf8With)
import Data.Text.Normalize (NormalizationMode (NFC), normalize)
import MPSystem
import System.Environment (getArgs)
import System.IO (hSetEncoding, stdout, utf8)
import System.IO.Unsafe (unsafeInterleaveIO)
import Unicode.Char.General (GeneralCategory (..), generalCategory)

main :: IO ()
main = runJob $ do
  paths <- getArgs
  when (null paths) (errorWithoutStackTrace "expected the names of one or more text files")
  -- Each file is opened and read only as the PEs ask for more.
  texts <- mapM (unsafeInterleaveIO . readUtf8) paths
  counts <- mapReduce (static countWords) (static (Map.unionWith (+))) mempty (concatMap pieces texts)
  hSetEncoding stdout utf8
  putStr (unlines [show count ++ " " ++ Text.unpack word | (word, count) <- commonest 10 (mergeCases counts)])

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

-- | The categories begin with the letters, then the marks. Of the invisible characters, only the
-- zero-width space parts words.
inWord :: Char -> Bool
inWord c
  | isAscii c = isAsciiLower c || isAsciiUpper c
  | otherwise = category <= EnclosingMark || (category == Format && c /= '\x200B')
  where
    category = generalCategory c

countWords :: Text -> Map Text Int
countWords text =
  Map.delete Text.empty . Map.mapKeysWith (+) spelling $
    Map.fromListWith (+) [(word, 1) | word <- Text.split (not . inWord) text, not (Text.null word)]

-- | In lower case and composed, without what only guides layout, such as a soft hyphen.
spelling :: Text -> Text
spelling run
  | Text.all isAscii run = Text.toLower run
  | otherwise = composed . Text.toLower . Text.dropWhileEnd (== nonJoiner) . Text.filter spells $ Text.dropWhile ((> OtherLetter) . generalCategory) run
  where
    (nonJoiner, joiner) = ('\x200C', '\x200D') -- Persian and Sinhala spell with them
    spells c = c == nonJoiner || c == joiner || not (generalCategory c == Format || isVariationSelector c)
    isVariationSelector c = ('\xFE00' <= c && c <= '\xFE0F') || ('\xE0100' <= c && c <= '\xE01EF')

composed :: Text -> Text
composed = normalize NFC

-- | STRASSE and Straße differ even in lower case. They count as one word, in its commonest spelling.
mergeCases :: Map Text Int -> Map Text Int
mergeCases counts = Map.fromList (map merged (Map.elems groups)) <> Map.difference counts rivals
  where
    folded word = if Text.all isAscii word then word else composed (Text.toCaseFold word)
    -- Few words change, and the rest need not be sorted again.
    changed = Map.filterWithKey (\word _ -> folded word /= word) counts
    rivals = changed <> Map.intersection counts (Map.mapKeys folded changed)
    groups = Map.fromListWith (<>) [(folded word, Map.singleton word count) | (word, count) <- Map.toList rivals]
    merged group = (Text.concat (map fst (commonest 1 group)), sum group)

-- | The sort is stable, so ties stay in the map's alphabetical order.
commonest :: Int -> Map Text Int -> [(Text, Int)]
commonest count = take count . sortOn (Down . snd) . Map.toAscList
