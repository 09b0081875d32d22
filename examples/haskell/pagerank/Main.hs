{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TupleSections #-}

-- | pagerank ROUNDS FILE...: the ten vertices of highest rank, from files of FROM TO lines. Each vertex
-- has an owner, which keeps its rank and the links that leave it. In each round a PE sends each owner
-- the sums that its links give to that owner's vertices.
module Main (main) where

import Buckets
import Control.Exception (evaluate)
import Control.Monad (foldM, forM)
import Data.Bits (unsafeShiftR, xor)
import Data.List (foldl1', transpose)
import Data.Vector.Unboxed (Vector)
import qualified Data.Vector.Unboxed as Vector
import Links
import MPSystem
import MPSystem.Array ()
import MPSystem.Team
import Numbering
import Rank
import System.Environment (getArgs)

main :: IO ()
main = runJob $ do
  (rounds, chunks) <- fromArguments =<< getArgs
  best <- onEveryPe (static rankShard <@> rounds <@> chunks)
  report (topTen (Vector.fromList (concat best)))

-- | The ten highest of this PE's vertices.
rankShard :: Int -> [Chunk] -> Team -> IO [(Vertex, Double)]
rankShard rounds chunks team = do
  (vertices, links) <- loadShard team chunks
  let size = Vector.length vertices
  sizes <- allReduce team (++) [size]
  let blocks = zipWith (arrange size) sizes links
      degrees = outDegrees size (concat blocks)
      step ranks _ = do
        -- One step carries both, since each step has the PEs wait for one another.
        own <- evaluate (unlinkedRank degrees ranks)
        given <- mapM evaluate (zipWith (spread (shares degrees ranks)) sizes blocks)
        (unlinked, sums) <- unzip <$> allToAll team (map (own,) given)
        pure $! nextRanks (sum sizes) (sum unlinked) (foldl1' plus sums)
  topTen . Vector.zip vertices <$> foldM step (Vector.replicate size (1 / fromIntegral (sum sizes))) [1 .. rounds]

-- | This PE's vertices, and their links to those of each PE. Only its owner can number a vertex, so a
-- link visits the owner of its target, and then stays with the owner of its source.
loadShard :: Team -> [Chunk] -> IO (Vector Vertex, [[Block]])
loadShard team chunks = do
  (pe, count) <- (,) <$> thisPe <*> peCount
  numbering <- newNumbering
  let numberTargets links = let (from, to) = Vector.unzip links in Vector.zip from <$> indicesOf numbering to
      numberSources links = let (from, to) = Vector.unzip links in (`Vector.zip` to) <$> indicesOf numbering from
  batches <- forM (batchesOf count chunks) $ \batch -> do
    links <- mapM readChunk (take 1 (drop (pe - 1) batch))
    visitors <- mapM numberTargets =<< allToAll team (sortInto count (ownerOf count . snd) links)
    mapM numberSources =<< allToAll team (sortInto count (ownerOf count . fst) visitors)
  vertices <- numbered numbering
  pure (vertices, take count (transpose batches ++ repeat []))

-- | A tighter loop than GHC makes of 'Vector.zipWith'.
plus :: Vector Double -> Vector Double -> Vector Double
plus !these !those = Vector.imap (\at this -> this + those Vector.! at) these

batchesOf :: Int -> [a] -> [[a]]
batchesOf size = takeWhile (not . null) . map (take size) . iterate (drop size)

-- | For so many PEs, from 0. It hashes, since the numbers in a file may all be even, or all small.
ownerOf :: Int -> Vertex -> Int
ownerOf count vertex = fromIntegral ((hash * fromIntegral count) `unsafeShiftR` 32)
  where
    hash = ((vertex `xor` (vertex `unsafeShiftR` 32)) * 0xD1B54A32D192ED03) `unsafeShiftR` 32
