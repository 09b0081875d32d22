{-# LANGUAGE StaticPointers #-}

-- | pipeline N: streams 1..N through every PE, each adding 1, and prints the sum.
module Main (main) where

import Argument (numberUpTo)
import qualified Data.List as List
import MPSystem

main :: IO ()
main = runJob $ do
  n <- numberUpTo 4000000000
  stages <- peCount
  results <- pipeline (replicate stages (static (map (+ 1)))) [1 .. n]
  print (List.foldl' (+) 0 results)
