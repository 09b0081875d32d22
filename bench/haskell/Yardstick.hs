{-# LANGUAGE RankNTypes #-}

-- | The examples' work in one process, with no part of this library.
module Yardstick (yardstick) where

import qualified Data.List as List
import Lloyd
import System.Environment (getArgs)
import UtsTree

-- | The argument evaluates the elements of a list: one after another, or in parallel.
yardstick :: (forall a. [a] -> [a]) -> IO ()
yardstick evaluated = getArgs >>= run
  where
    run ["sumeuler", text] =
      let n = read text
       in print (sum (evaluated [sum (map totient [top, top - 1 .. max 1 (top - 99)]) | top <- [n, n - 100 .. 1]]))
    run ("kmeans" : arguments) = do
      problem <- Lloyd.fromArguments arguments
      putStr =<< runRounds problem (\_ centres -> pure (evaluated (map (assign (width problem) centres) (blocks problem))))
    run ("uts" : arguments) = do
      (shape, count, root) <- UtsTree.fromArguments arguments
      let size its node = List.foldl' (\total child -> total + size (degree shape child) child) 1 (children its node)
      print (size count root :: Int)
    run _ = errorWithoutStackTrace "expected the name of an example, then its arguments"

totient :: Int -> Int
totient n = length [k | k <- [1 .. n], gcd n k == 1]
