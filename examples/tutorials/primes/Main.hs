{-# LANGUAGE StaticPointers #-}

import MPSystem

main :: IO ()
main = runJob $ do
  let ranges = [(low, low + 9999) | low <- [1, 10001 .. 190001]]
  counts <- workPool (static countPrimes) ranges
  putStrLn (show (sum counts) ++ " primes in " ++ show (length counts) ++ " ranges")

countPrimes :: (Int, Int) -> Int
countPrimes (low, high) = length (filter isPrime [low .. high])

isPrime :: Int -> Bool
isPrime n = n > 1 && all (\d -> n `mod` d /= 0) (takeWhile (\d -> d * d <= n) [2 ..])
