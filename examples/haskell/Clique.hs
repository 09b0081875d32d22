{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE StaticPointers #-}

-- | clique FILE: the size of the largest clique of a DIMACS graph, by branch and bound.
module Main (main) where

import Argument (usage)
import Control.Monad (void, when)
import Control.Monad.IO.Class (liftIO)
import Data.IntMap.Strict ((!))
import qualified Data.IntMap.Strict as IntMap
import Data.IntSet (IntSet)
import qualified Data.IntSet as IntSet
import Data.List (sortOn)
import Dimacs
import MPSystem
import MPSystem.Best
import MPSystem.Distributed
import MPSystem.Stealing
import MPSystem.Tasks (named)
import System.Environment (getArgs)

-- | The size of a clique, the most that it could grow to, and the vertices that could join it.
type Branch = (Int, Int, IntSet)

main :: IO ()
main = runJob $ getArgs >>= \case
  [path] -> readGraph path >>= uncurry largestClique >>= print
  _ -> usage "FILE"

largestClique :: Int -> Graph -> IO Int
largestClique vertices unordered = do
  graph <- share (byDegree unordered)
  let whole = (0, vertices, IntSet.fromList [1 .. IntMap.size unordered])
  fmap snd . withBest (static (>)) (min 1 vertices) $ \best ->
    runTask (searcher graph best <@> whole)

searcher :: Shared Graph -> Best Int -> Closure (Branch -> Task ())
searcher graph best = named "search" (static search) <@> graph <@> best

-- | A branch with few candidates is not worth a task.
search :: Shared Graph -> Best Int -> Branch -> Task ()
search handle best branch@(_, bound, candidates) = do
  graph <- liftIO (readShared handle)
  record <- readBest best
  if IntSet.size candidates < 40
    then liftIO (searchHere graph best branch)
    else when (bound > record) (void (mapTasks (searcher handle best) (branches graph record branch)))

searchHere :: Graph -> Best Int -> Branch -> IO ()
searchHere graph best branch@(size, bound, _) = do
  record <- readBest best
  when (size > record) (improve best size)
  when (bound > record) (mapM_ (searchHere graph best) (reverse (branches graph record branch)))

-- | Those that might beat the record, the most promising last. No two neighbours get one colour, so
-- a clique has at most one vertex of each.
branches :: Graph -> Int -> Branch -> [Branch]
branches graph record (size, _, candidates) = colour 1 candidates candidates
  where
    colour number free uncoloured = case IntSet.minView free of
      Nothing -> if IntSet.null uncoloured then [] else colour (number + 1) uncoloured uncoloured
      Just (vertex, others) ->
        let neighbours = graph ! vertex
            earlier = candidates `IntSet.difference` uncoloured
         in [(size + 1, size + number, earlier `IntSet.intersection` neighbours) | size + number > record]
              ++ colour number (others `IntSet.difference` neighbours) (IntSet.delete vertex uncoloured)

-- | Numbers the vertices from 1, those with the most neighbours first, which takes fewer colours.
byDegree :: Graph -> Graph
byDegree graph = IntMap.fromList [(numbers ! vertex, IntSet.map (numbers !) its) | (vertex, its) <- IntMap.toList graph]
  where
    numbers = IntMap.fromList (zip (sortOn (negate . IntSet.size . (graph !)) (IntMap.keys graph)) [1 ..])
