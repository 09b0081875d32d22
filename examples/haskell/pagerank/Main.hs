{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE StaticPointers #-}

-- | pagerank ROUNDS FILE...: the ten vertices of highest rank, from files of FROM TO lines. The links
-- move once, as they are read. In each round a PE sends each other one sum for each target there.
module Main (main) where

import Control.Monad (foldM)
import Data.List (foldl')
import Data.Vector.Unboxed (Vector)
import qualified Data.Vector.Unboxed as Vector
import qualified Data.Vector.Unboxed.Mutable as Mutable
import Links
import MPSystem
import MPSystem.Array ()
import MPSystem.Team
import Numbering (Index)
import Rank
import Shard
import System.Environment (getArgs)

main :: IO ()
main = runJob $ do
  (rounds, chunks) <- fromArguments =<< getArgs
  best <- onEveryPe (static rankShard <@> rounds <@> chunks)
  report (topTen (Vector.fromList (concat best)))

rankShard :: Int -> [Chunk] -> Team -> IO [(Vertex, Double)]
rankShard rounds chunks team = do
  shard <- loadShard team chunks
  pe <- thisPe
  let size = Vector.length (vertices shard)
      !degrees = outDegrees size (concatMap snd (outgoing shard))
  total <- allReduce team (+) size
  let step !ranks _ = do
        let !given = shares degrees ranks
            sums = map (uncurry (spread given)) (outgoing shard)
            !unlinked = unlinkedRank degrees ranks
        (unlinkedOfEach, got) <- unzip <$> foldl' (flip seq) (allToAll team [(unlinked, each) | each <- sums]) sums
        pure (nextRanks total (sum unlinkedOfEach) (addUp (got !! (pe - 1)) (zip (incoming shard) got)))
  topTen . Vector.zip (vertices shard) <$> foldM step (Vector.replicate size (1 / fromIntegral total)) [1 .. rounds]

addUp :: Vector Double -> [(Vector Index, Vector Double)] -> Vector Double
addUp own others = Vector.modify (\sums -> mapM_ (add sums) others) own
  where
    add sums (!indices, !amounts) = Vector.imapM_ (\at index -> Mutable.unsafeModify sums (+ Vector.unsafeIndex amounts at) (fromIntegral index)) indices
