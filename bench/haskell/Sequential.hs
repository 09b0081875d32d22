-- | The yardstick for sumeuler: the same sum, with no library and GHC's default runtime.
module Main (main) where

import System.Environment (getArgs)

main :: IO ()
main = do
  [n] <- map read <$> getArgs
  print (sum (map totient [1 .. n]))

totient :: Int -> Int
totient n = length [k | k <- [1 .. n], gcd n k == 1]
