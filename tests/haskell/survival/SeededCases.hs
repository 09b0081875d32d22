{-# LANGUAGE StaticPointers #-}

-- | Work during which workers are killed from outside, at moments that a seed chooses.
module SeededCases (withRestarts) where

import Check
import Control.Concurrent (threadDelay)
import Control.Monad (forM_, void)
import qualified Data.ByteString as Bytes
import Data.List (sort)
import MPSystem
import MPSystem.Shuffle
import MPSystem.Stealing
import Mortal
import TreeCases (sumRange)

withRestarts :: Int -> [Case]
withRestarts seed = zipWith harassed (iterate (drop 4) (randoms seed)) (concat (replicate 3 work))

randoms :: Int -> [Int]
randoms = map (`div` 65536) . drop 1 . iterate (\state -> (state * 1103515245 + 12345) `mod` 2147483648)

-- | Twice, since a third loss might be blamed on a task.
harassed :: [Int] -> Case -> Case
harassed draws (name, body) = (name, void (concurrently [body, forM_ [0, 2] strike]))
  where
    strike at = threadDelay (draws !! at) >> kill (2 + draws !! (at + 1) `mod` 3)

work :: [Case]
work =
  [ ("mapReduce", mapReduce (static (* 2)) (static (+)) 0 [1 .. 2000 :: Int] `yields` 4002000),
    ("parMap", parMap (static negate) [1 .. 50000 :: Int] `yields` map negate [1 .. 50000]),
    ("long letters", workPool (static Bytes.reverse) blocks `yields` blocks),
    ("a tree", runTask (static sumRange <@> static pure <@> (1, 20000)) `yields` 200010000),
    ("a shuffle", (collect =<< sortDistributed =<< mapDistributed (static scatter) =<< distribute [1 .. 20000]) `yields` sort (map scatter [1 .. 20000]))
  ]
  where
    blocks = map (Bytes.replicate 1000000) [1 .. 20]

scatter :: Int -> Int
scatter number = number * 7919 `mod` 10007
