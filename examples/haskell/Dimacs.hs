{-# LANGUAGE OverloadedStrings #-}

-- | Undirected graphs in the text format of the DIMACS challenges.
module Dimacs (Graph, readGraph) where

import Control.Monad (unless)
import Data.ByteString.Char8 (ByteString)
import qualified Data.ByteString.Char8 as Bytes
import Data.Char (isDigit, toLower)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.IntSet (IntSet)
import qualified Data.IntSet as IntSet
import Data.Maybe (fromMaybe)

-- | The neighbours of each vertex that has any.
type Graph = IntMap IntSet

-- | The number of vertices, and the graph.
readGraph :: FilePath -> IO (Int, Graph)
readGraph path = either (errorWithoutStackTrace . ((path ++ ": ") ++)) pure . parse =<< Bytes.readFile path

parse :: ByteString -> Either String (Int, Graph)
parse text = case filter (matters . snd) (zip [1 ..] (map (Bytes.words . Bytes.map toLower) (linesOf text))) of
  (_, ["p", _, vertices, edges]) : rest | Just size <- natural vertices, Just stated <- natural edges -> do
    pairs <- mapM (edge size) rest
    let graph = IntMap.fromListWith IntSet.union [(a, IntSet.singleton b) | (u, v) <- pairs, u /= v, (a, b) <- [(u, v), (v, u)]]
        ends = sum (IntSet.size <$> graph)
    -- Some files list each edge both ways, and some count it both ways.
    unless (stated `elem` [length pairs, ends `div` 2, ends]) . Left $
      "the p line says " ++ show stated ++ " edges, but there are " ++ show (length pairs)
    pure (size, graph)
  line : _ -> unexpected "p edge VERTICES EDGES" line
  [] -> Left "there is no line \"p edge VERTICES EDGES\""
  where
    -- An n line gives a vertex a weight.
    matters (first : _) = not ("c" `Bytes.isPrefixOf` first) && first /= "n"
    matters [] = False

linesOf :: ByteString -> [ByteString]
linesOf text = (if Bytes.elem '\n' text then Bytes.lines else Bytes.split '\r') (fromMaybe text (Bytes.stripPrefix "\xef\xbb\xbf" text))

edge :: Int -> (Int, [ByteString]) -> Either String (Int, Int)
edge size line@(_, ["e", from, to]) = case mapM natural [from, to] of
  Just [u, v] | all (\vertex -> 1 <= vertex && vertex <= size) [u, v] -> Right (u, v)
  _ -> unexpected ("vertices from 1 to " ++ show size) line
edge _ line = unexpected "e FROM TO" line

natural :: ByteString -> Maybe Int
natural word = if Bytes.all isDigit word && Bytes.length word <= 18 then fst <$> Bytes.readInt word else Nothing

unexpected :: String -> (Int, [ByteString]) -> Either String a
unexpected wanted (number, found) =
  Left ("line " ++ show number ++ ": expected " ++ wanted ++ ", not " ++ show (Bytes.take 60 (Bytes.unwords found)))
