{-# LANGUAGE StaticPointers #-}

-- | queens N: the number of ways to place N queens on an N by N board so that none attacks another.
module Main (main) where

import Argument (numberUpTo)
import MPSystem

-- | The columns of the queens placed so far, the latest row first.
type Board = [Int]

main :: IO ()
main = runJob $ do
  n <- numberUpTo 27
  let openings = iterate (concatMap (placements n)) [[]] !! min 2 n
  counts <- workPool (static solutions <@> n) openings
  print (sum counts)

solutions :: Int -> Board -> Int
solutions n board
  | length board == n = 1
  | otherwise = sum (map (solutions n) (placements n board))

-- | Every way to add a queen in the next row.
placements :: Int -> Board -> [Board]
placements n board = [column : board | column <- [1 .. n], and (zipWith (spares column) [1 ..] board)]
  where
    spares column distance other = column /= other && abs (column - other) /= distance
