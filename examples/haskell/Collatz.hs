{-# LANGUAGE StaticPointers #-}

import Control.Exception (bracket)
import MPSystem
import MPSystem.Shuffle

-- | The three commonest lengths of the Collatz sequences that start from 1 to 10000.
main :: IO ()
main = runJob $
  with (loadDistributed (static shard <@> 10000)) $ \lengths ->
    with (reduceByKey (static (+)) lengths) $ \counts ->
      mapM_ print . take 3 =<< with (sortDistributedOn (static (negate . snd)) counts) collect

with :: IO (Distributed a) -> (Distributed a -> IO b) -> IO b
with make = bracket make freeDistributed

shard :: Int -> IO [(Int, Int)]
shard limit = do
  pe <- thisPe
  count <- peCount
  pure [(steps start, 1) | start <- [pe, pe + count .. limit]]

steps :: Int -> Int
steps = length . takeWhile (/= 1) . iterate (\n -> if even n then n `div` 2 else 3 * n + 1)
