{-# LANGUAGE BangPatterns #-}
-- A block takes milliseconds, so its loops need not stop for messages.
{-# OPTIONS_GHC -O2 -fomit-yields #-}

-- | Lloyd's rounds of k-means, apart from where the work is done. Points lie row after row.
module Lloyd (Problem (..), Totals, fromArguments, assign, runRounds) where

import Argument (number, usage)
import Control.Monad (foldM, forM_)
import Data.List (foldl1')
import Data.Maybe (listToMaybe)
import Data.Vector.Unboxed (Vector, (!))
import qualified Data.Vector.Unboxed as Vector
import qualified Data.Vector.Unboxed.Mutable as Mutable
import Numeric (showFFloat)
import Points
import System.Console.GetOpt

data Problem = Problem
  { width :: Int,
    rounds :: Int,
    starts :: Vector Double,
    -- | They do not depend on the number of PEs, so neither does the rounding.
    blocks :: [Vector Double]
  }

-- | For each cluster in turn: its number of points, then their sum.
type Totals = Vector Double

fromArguments :: [String] -> IO Problem
fromArguments arguments = case getOpt Permute [Option [] ["columns"] (ReqArg id "LIST") ""] arguments of
  (lists, [path, k, count], []) | length lists <= 1 -> load (listToMaybe lists) path k count
  _ -> usage "FILE K ROUNDS [--columns LIST]"

load :: Maybe String -> FilePath -> String -> String -> IO Problem
load columns path k count = do
  roundCount <- number "ROUNDS" 0 1000000000 count
  Points size values <- readPoints columns path
  let points = Vector.length values `div` size
  clusters <- number "K" 1 (toInteger points) k
  let step = size * max (2 * clusters) ((points + 239) `div` 240)
      block start = Vector.take step (Vector.drop start values)
  pure (Problem size roundCount (Vector.take (clusters * size) values) (map block [0, step .. Vector.length values - 1]))

-- | A point that is as near to several centres goes to the first.
assign :: Int -> Vector Double -> Vector Double -> Totals
assign !size !centres !points = Vector.create $ do
  totals <- Mutable.replicate (clusters * (size + 1)) 0
  forM_ [0 .. Vector.length points `quot` size - 1] $ \row -> do
    let at = (size + 1) * nearest (row * size) 0 0 (1 / 0)
    Mutable.unsafeModify totals (+ 1) at
    forM_ [0 .. size - 1] $ \axis ->
      Mutable.unsafeModify totals (+ Vector.unsafeIndex points (row * size + axis)) (at + 1 + axis)
  pure totals
  where
    !clusters = Vector.length centres `quot` size
    nearest !start !cluster !best !least
      | cluster == clusters = best
      | otherwise = measure 0 0
      where
        measure !axis !total
          | axis < size =
            let gap = Vector.unsafeIndex points (start + axis) - Vector.unsafeIndex centres (cluster * size + axis)
             in measure (axis + 1) (total + gap * gap)
          | total < least = nearest start (cluster + 1) cluster total
          | otherwise = nearest start (cluster + 1) best least

-- | Gives a line for each cluster. The function gets the round, from 0, and the centres, and must
-- 'assign' every block.
runRounds :: Problem -> (Int -> Vector Double -> IO [Totals]) -> IO String
runRounds problem assignAll = describe <$> foldM step (Vector.replicate clusters 0, starts problem) [0 .. rounds problem - 1]
  where
    size = width problem
    clusters = Vector.length (starts problem) `div` size
    step (_, centres) index = do
      totals <- foldl1' (Vector.zipWith (+)) <$> assignAll index centres
      let !sizes = Vector.generate clusters (\cluster -> totals ! (cluster * (size + 1)))
          move place old = case place `quotRem` size of
            (cluster, _) | sizes ! cluster == 0 -> old
            (cluster, axis) -> totals ! (cluster * (size + 1) + 1 + axis) / sizes ! cluster
          !moved = Vector.imap move centres
      pure (sizes, moved)
    describe (sizes, centres) = unlines (zipWith (line centres) [0 ..] (Vector.toList sizes))
    line centres cluster count =
      unwords (show (round count :: Int) : [showFFloat Nothing x "" | x <- Vector.toList (Vector.slice (cluster * size) size centres)])
