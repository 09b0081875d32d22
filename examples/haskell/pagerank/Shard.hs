{-# LANGUAGE BangPatterns #-}

-- | Reads a graph on all PEs at once. Each vertex has an owner, which gets the links that leave it.
module Shard (Shard (..), loadShard) where

import Control.Applicative ((<|>))
import Control.Monad (foldM, forM, forM_, zipWithM)
import Data.Bits (unsafeShiftR, xor)
import Data.Either (fromRight)
import Data.List (transpose)
import Data.Maybe (listToMaybe)
import Data.Vector.Unboxed (Vector)
import qualified Data.Vector.Unboxed as Vector
import qualified Data.Vector.Unboxed.Mutable as Mutable
import Links
import MPSystem
import MPSystem.Array ()
import MPSystem.Team
import Numbering
import Rank

-- | The lists have an element for each PE. A PE's own vertices have one numbering, as sources and as
-- targets, and its targets on each other PE have another.
data Shard = Shard
  { vertices :: Vector Vertex,
    -- | The links to that PE's vertices, and how many of those they reach.
    outgoing :: [(Int, [Block])],
    -- | The own vertices that are that PE's targets, in its order. This PE's list is empty.
    incoming :: [Vector Index]
  }

loadShard :: Team -> [Chunk] -> IO Shard
loadShard team chunks = do
  (pe, pes) <- (,) <$> thisPe <*> allPes
  numberings <- mapM (const newNumbering) pes
  let count = length pes
      own = numberings !! (pe - 1)
      loadBatch done batch = do
        links <- readTogether team (listToMaybe (drop (pe - 1) batch))
        arrived <- allToAll team (byOwner count fst [links])
        (: done) <$> zipWithM (numberLinks own) numberings (byOwner count snd arrived)
  blocks <- foldM loadBatch [] (batchesOf count chunks)
  targets <- mapM numbered numberings
  asked <- allToAll team [if owner == pe then mempty else theirs | (owner, theirs) <- zip pes targets]
  indices <- mapM (indicesOf own) asked
  sizes <- forM numberings (fmap Vector.length . numbered)
  mine <- numbered own
  pure (Shard mine (zip sizes (transpose blocks ++ repeat [])) indices)

batchesOf :: Int -> [a] -> [[a]]
batchesOf size = takeWhile (not . null) . map (take size) . iterate (drop size)

-- | If several PEs find a wrong line, all name the first.
readTogether :: Team -> Maybe Chunk -> IO Links
readTogether team chunk = do
  outcome <- maybe (pure (Right mempty)) readChunk chunk
  fault <- allReduce team (<|>) (either Just (const Nothing) outcome)
  maybe (pure (fromRight mempty outcome)) errorWithoutStackTrace fault

-- | A counting sort of links by the owner of one end, for so many PEs.
byOwner :: Int -> ((Vertex, Vertex) -> Vertex) -> [Links] -> [Links]
byOwner !count end = \lists ->
  let eachLink action = forM_ lists (Vector.mapM_ (\link -> action (ownerOf count (end link)) link))
      {-# INLINE eachLink #-}
      sizes = Vector.create $ do
        counts <- Mutable.replicate count 0
        counts <$ eachLink (\owner _ -> Mutable.unsafeModify counts (+ 1) owner)
      starts = Vector.prescanl' (+) 0 sizes
      sorted = Vector.create $ do
        links <- Mutable.unsafeNew (Vector.sum sizes)
        places <- Vector.thaw starts
        eachLink $ \owner link -> do
          place <- Mutable.unsafeRead places owner
          Mutable.unsafeWrite links place link
          Mutable.unsafeWrite places owner (place + 1)
        pure links
   in [Vector.slice start size sorted | (start, size) <- Vector.toList (Vector.zip starts sizes)]
{-# INLINE byOwner #-}

-- | From 0. It hashes, since the numbers in a file may all be even, or all small.
ownerOf :: Int -> Vertex -> Int
ownerOf count vertex = fromIntegral ((hash * fromIntegral count) `unsafeShiftR` 32)
  where
    hash = ((vertex `xor` (vertex `unsafeShiftR` 32)) * 0xD1B54A32D192ED03) `unsafeShiftR` 32
