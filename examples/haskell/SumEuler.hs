{-# LANGUAGE StaticPointers #-}

-- | sumeuler N: the sum of Euler's totient over 1..N.
module Main (main) where

import Argument (numberUpTo)
import MPSystem
import MPSystem.Pool
import MPSystem.Progress

main :: IO ()
main = runJob $ do
  n <- numberUpTo 10000000
  pes <- peCount
  -- Several ranges for each PE, the dearest first, so that all finish together. None takes
  -- more than a fraction of a second, so that little is lost with a worker.
  let size = min (n `div` (8 * pes)) (4000000 `div` max 1 n) + 1
      ranges = [(max 1 (top - size + 1), top) | top <- [n, n - size .. 1]]
  print =<< withProgressLine "ranges" (\report -> mapReduceWith report (static sumTotients) (static (+)) 0 ranges)

sumTotients :: (Int, Int) -> Int
sumTotients (low, high) = sum (map totient [low .. high])

totient :: Int -> Int
totient n = length [k | k <- [1 .. n], gcd n k == 1]
