{-# LANGUAGE BangPatterns #-}

-- | PageRank's arithmetic on numbered vertices, and its command line and output.
module Rank (Block, fromArguments, arrange, outDegrees, unlinkedRank, shares, spread, nextRanks, topTen, report) where

import Argument
import Buckets
import Data.Bits (unsafeShiftR)
import Data.Ord (Down (..))
import qualified Data.Set as Set
import Data.Vector.Unboxed (Vector, (!))
import qualified Data.Vector.Unboxed as Vector
import Links
import Numbering
import Text.Printf (printf)

-- | Links between indices.
type Block = Vector (Index, Index)

-- | The number of rounds, and what there is to read.
fromArguments :: [String] -> IO (Int, [Chunk])
fromArguments (rounds : paths@(_ : _)) = (,) <$> number "ROUNDS" 0 1000000000 rounds <*> (concat <$> mapM chunksOf paths)
fromArguments _ = usage "ROUNDS FILE..."

-- | For so many sources and targets. Each new block reaches few enough targets for the cache to hold
-- them, and is nearly in the order of its sources, so that the processor can fetch those ahead.
arrange :: Int -> Int -> [Block] -> [Block]
arrange sources targets = inBands 17 targets snd . inBands 7 sources fst

-- | For so many vertices, by one end. A band has @2 ^ bits@ vertices, or more if the bands would be many.
inBands :: Int -> Int -> ((Index, Index) -> Index) -> [Block] -> [Block]
inBands bits size end = sortInto (size `unsafeShiftR` shift + 1) (\link -> fromIntegral (end link) `unsafeShiftR` shift)
  where
    !shift = until (\more -> size `unsafeShiftR` more < 4096) (+ 1) bits
{-# INLINE inBands #-}

-- | For so many sources.
outDegrees :: Int -> [Block] -> Vector Double
outDegrees size = sumInto size (fromIntegral . fst) (const 1)

-- | The total rank of the vertices with no links, from the degrees and the ranks.
unlinkedRank :: Vector Double -> Vector Double -> Double
unlinkedRank !degrees = Vector.ifoldl' (\total at rank -> if degrees ! at == 0 then total + rank else total) 0

-- | What each vertex gives through each of its links, from the degrees and the ranks.
shares :: Vector Double -> Vector Double -> Vector Double
shares !degrees = Vector.imap (\at rank -> rank / degrees ! at)

-- | What each of so many targets gets from the sources' shares.
spread :: Vector Double -> Int -> [Block] -> Vector Double
spread !given size = sumInto size (fromIntegral . snd) (Vector.unsafeIndex given . fromIntegral . fst)

-- | From the whole graph's number of vertices and 'unlinkedRank', and what each vertex has got.
nextRanks :: Int -> Double -> Vector Double -> Vector Double
nextRanks total unlinked = Vector.map (\got -> base + damping * got)
  where
    damping = 0.85
    !base = (1 - damping + damping * unlinked) / fromIntegral total

-- | Ranks are rounded to 12 decimals, so that the order of additions does not break a tie.
topTen :: Vector (Vertex, Double) -> [(Vertex, Double)]
topTen = map (\(Down rank, vertex) -> (vertex, fromIntegral rank / 1e12)) . Set.toList . Vector.foldl' consider Set.empty
  where
    consider best (vertex, rank)
      | Set.size best == 10 && entry > Set.findMax best = best
      | otherwise = Set.take 10 (Set.insert entry best)
      where
        entry = (Down (round (rank * 1e12) :: Int), vertex)

report :: [(Vertex, Double)] -> IO ()
report [] = errorWithoutStackTrace "the files have no links"
report best = mapM_ (uncurry (printf "%d %.8f\n")) best
