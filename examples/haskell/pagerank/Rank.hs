{-# LANGUAGE BangPatterns #-}

-- | PageRank's arithmetic on numbered vertices, and its command line and output.
module Rank (Block, fromArguments, numberLinks, outDegrees, unlinkedRank, shares, spread, nextRanks, topTen, report) where

import Argument
import Control.Monad (forM_)
import Data.List (insert)
import Data.Ord (Down (..))
import Data.Vector.Unboxed (Vector, (!))
import qualified Data.Vector.Unboxed as Vector
import qualified Data.Vector.Unboxed.Mutable as Mutable
import Links
import Numbering
import Text.Printf (printf)

-- | Links between indices.
type Block = Vector (Index, Index)

-- | The number of rounds, and what there is to read.
fromArguments :: [String] -> IO (Int, [Chunk])
fromArguments (rounds : paths@(_ : _)) = (,) <$> number "ROUNDS" 0 1000000000 rounds <*> (concat <$> mapM chunksOf paths)
fromArguments _ = usage "ROUNDS FILE..."

-- | With one numbering for the sources and one for the targets, which may be the same.
numberLinks :: Numbering -> Numbering -> Links -> IO Block
numberLinks sources targets links = Vector.zip <$> indicesOf sources from <*> indicesOf targets to
  where
    (from, to) = Vector.unzip links

-- | For so many sources.
outDegrees :: Int -> [Block] -> Vector Double
outDegrees size = sumsBy size fst (const 1)

-- | The total rank of the vertices with no links, from the degrees and the ranks.
unlinkedRank :: Vector Double -> Vector Double -> Double
unlinkedRank !degrees = Vector.ifoldl' (\total at rank -> if degrees ! at == 0 then total + rank else total) 0

-- | What each vertex gives through each of its links, from the degrees and the ranks.
shares :: Vector Double -> Vector Double -> Vector Double
shares !degrees = Vector.imap (\at rank -> rank / degrees ! at)

-- | What each of so many targets gets from the sources' shares.
spread :: Vector Double -> Int -> [Block] -> Vector Double
spread !given size = sumsBy size snd (Vector.unsafeIndex given . fromIntegral . fst)

sumsBy :: Int -> ((Index, Index) -> Index) -> ((Index, Index) -> Double) -> [Block] -> Vector Double
sumsBy size end amount = \blocks -> Vector.create $ do
  !sums <- Mutable.replicate size 0
  forM_ blocks . Vector.mapM_ $ \link -> Mutable.unsafeModify sums (+ amount link) (fromIntegral (end link))
  pure sums
{-# INLINE sumsBy #-}

-- | From the whole graph's number of vertices and 'unlinkedRank', and what each vertex has got.
nextRanks :: Int -> Double -> Vector Double -> Vector Double
nextRanks total unlinked = Vector.map (\got -> base + damping * got)
  where
    damping = 0.85
    !base = (1 - damping + damping * unlinked) / fromIntegral total

-- | Ranks are rounded to 12 decimals, so that the order of additions does not break a tie.
topTen :: Vector (Vertex, Double) -> [(Vertex, Double)]
topTen = map (\(Down rank, vertex) -> (vertex, rank)) . snd . Vector.foldl' consider (0, [])
  where
    consider (!least, !best) (vertex, rank)
      | rank < least = (least, best)
      | otherwise = case take 10 (insert (Down (rounded rank), vertex) best) of
        better | length better < 10 -> (least, better)
        better -> (getDown (fst (last better)) - 1e-12, better)
    rounded rank = fromIntegral (round (rank * 1e12) :: Int) / 1e12

report :: [(Vertex, Double)] -> IO ()
report = mapM_ (uncurry (printf "%d %.8f\n"))
