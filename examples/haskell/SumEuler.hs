{-# LANGUAGE StaticPointers #-}

-- | sumeuler N: the sum of Euler's totient over 1..N.
module Main (main) where

import Argument (numberUpTo)
import MPSystem

main :: IO ()
main = runJob $ do
  n <- numberUpTo 10000000
  totients <- parMap (static totient) [1 .. n]
  print (sum totients)

totient :: Int -> Int
totient n = length [k | k <- [1 .. n], gcd n k == 1]
