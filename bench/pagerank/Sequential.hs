{-# LANGUAGE BangPatterns #-}

-- | The pagerank example in one thread of GHC's default runtime, with its reader and its arithmetic.
module Main (main) where

import Control.Monad (forM)
import Data.List (foldl')
import qualified Data.Vector.Unboxed as Vector
import Links
import Numbering
import Rank
import System.Environment (getArgs)

main :: IO ()
main = do
  (rounds, chunks) <- fromArguments =<< getArgs
  numbering <- newNumbering
  links <- forM chunks $ \chunk -> do
    (from, to) <- Vector.unzip <$> readChunk chunk
    Vector.zip <$> indicesOf numbering from <*> indicesOf numbering to
  vertices <- numbered numbering
  let size = Vector.length vertices
      blocks = arrange size size links
      !degrees = outDegrees size blocks
      step ranks _ = nextRanks size (unlinkedRank degrees ranks) (spread (shares degrees ranks) size blocks)
  report (topTen (Vector.zip vertices (foldl' step (Vector.replicate size (1 / fromIntegral size)) [1 .. rounds])))
