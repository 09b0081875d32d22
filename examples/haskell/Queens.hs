{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE StaticPointers #-}

-- | queens N [JOURNAL]: the number of ways to place N queens on an N by N board so that none attacks
-- another. With a journal, a run that was killed can be resumed.
module Main (main) where

import Argument (number, usage)
import Data.Maybe (listToMaybe)
import MPSystem
import MPSystem.Pool
import MPSystem.Progress
import System.Environment (getArgs)

-- | The columns of the queens placed so far, the latest row first.
type Board = [Int]

main :: IO ()
main = runJob $ getArgs >>= \case
  size : rest | length rest <= 1 -> number "N" 0 27 size >>= queens (listToMaybe rest) >>= print
  _ -> usage "N [JOURNAL]"

queens :: Maybe FilePath -> Int -> IO Int
queens path n = withProgressLine "openings" $ \report -> do
  let openings = iterate (concatMap (placements n)) [[]] !! min 2 n
      journal = (`Journal` "queens") <$> path
  sum <$> workPoolWith journal report (static solutions <@> n) openings

solutions :: Int -> Board -> Int
solutions n board
  | length board == n = 1
  | otherwise = sum (map (solutions n) (placements n board))

-- | Every way to add a queen in the next row.
placements :: Int -> Board -> [Board]
placements n board = [column : board | column <- [1 .. n], and (zipWith (spares column) [1 ..] board)]
  where
    spares column distance other = column /= other && abs (column - other) /= distance
