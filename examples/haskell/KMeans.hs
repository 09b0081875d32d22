{-# LANGUAGE StaticPointers #-}

-- | kmeans FILE K ROUNDS [--columns LIST]: clusters the rows of a CSV file, starting from its first
-- K. Prints each cluster's size and centre. The points travel once; each round moves only centres
-- and totals.
module Main (main) where

import Lloyd
import MPSystem
import MPSystem.Array ()
import MPSystem.Distributed
import MPSystem.Progress
import System.Environment (getArgs)

main :: IO ()
main = runJob $ do
  problem <- fromArguments =<< getArgs
  points <- distribute (blocks problem)
  clusters <- withProgressLine "rounds" $ \report -> runRounds problem $ \index centres -> do
    report (Progress index (Just (rounds problem)))
    let totalsOf = static (\size from block -> [assign size from block]) <@> width problem <@> centres
    foldDistributed totalsOf (static (++)) [] points
  putStr clusters
