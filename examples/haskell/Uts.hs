{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE StaticPointers #-}

-- | uts CHILDREN Q M SEED: the number of nodes in a tree whose subtrees differ wildly in size.
module Main (main) where

import qualified Data.List as List
import MPSystem
import MPSystem.Progress
import MPSystem.Stealing
import System.Environment (getArgs)
import UtsTree

main :: IO ()
main = runJob $ do
  (shape, count, root) <- fromArguments =<< getArgs
  below <- withProgressLine "tasks" (`runTaskWith` (static descendants <@> shape <@> [(count, root)]))
  print (1 + below)

-- | Below the given nodes, each with its number of children. No depth tells a large subtree from a
-- small one, so a task does a little, and leaves what it has uncovered to two more.
descendants :: Shape -> [(Int, Node)] -> Task Int
descendants shape = visit (200 :: Int) 0
  where
    visit _ !total [] = pure total
    visit 0 total pending =
      let (newer, older) = splitAt (length pending `div` 2) pending
       in (total +) . sum <$> mapTasks (static descendants <@> shape) [older, newer]
    visit budget total ((count, node) : pending) =
      visit (budget - 1) (total + count) (List.foldl' keepInner pending (children count node))
    keepInner pending child = let its = degree shape child in if its > 0 then (its, child) : pending else pending
