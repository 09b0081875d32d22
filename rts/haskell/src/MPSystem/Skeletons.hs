{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Common patterns of parallel work. They also show how to write your own.
module MPSystem.Skeletons (parMap, workPool, mapReduce, mapReduceNoting, divideAndConquer, pipeline, ring) where

import Control.Concurrent (newEmptyMVar, putMVar, takeMVar)
import Control.Exception (evaluate)
import Control.Monad (foldM, forM, zipWithM, (<=<))
import Data.List (sortOn, transpose, unfoldr, zip4)
import qualified Data.List as List
import MPSystem.Channel
import MPSystem.Closure
import MPSystem.Farm
import MPSystem.Node (allPes, thisPe)
import MPSystem.Process (await, spawnAt, spawnIO, spawnIOAt)
import MPSystem.Sendable
import MPSystem.Stream
import System.IO.Unsafe (unsafeInterleaveIO)

-- | 'map', with the elements dealt to the PEs like cards, one message each way for each PE. For
-- tasks of any size whose costs are alike or change slowly along the list.
parMap :: (Sendable a, Sendable b) => Closure (a -> b) -> [a] -> IO [b]
parMap function inputs = do
  pes <- allPes
  let rounds = takeWhile (not . null) (unfoldr (Just . splitAt (length pes)) inputs)
      hands = transpose (toAndFro rounds)
  futures <- zipWithM (\pe hand -> spawnAt pe (static map `apply` function <@> hand)) pes hands
  concat . toAndFro . transpose <$> mapM await futures

-- | Turns every other round about, so that no PE always gets the dearer task of a round, or all the
-- odd-numbered ones.
toAndFro :: [[a]] -> [[a]]
toAndFro = zipWith ($) (cycle [id, reverse])

-- | 'map', where each PE asks for another task when it has finished one. For uneven tasks of some
-- milliseconds or more.
workPool :: forall a b. (Sendable a, Sendable b) => Closure (a -> b) -> [a] -> IO [b]
workPool function tasks =
  map snd . sortOn fst . concat
    <$> foldOnEveryPe (static record `apply` codec @b `apply` function) [] (zip [0 ..] tasks)

record :: Codec b -> (a -> b) -> [(Int, b)] -> (Int, a) -> IO [(Int, b)]
record Codec function done (index, task) = (\result -> pure ((index, result) : done)) $!! function task

-- | @mapReduce function combine identity@ maps as 'workPool' does, and each PE combines its own
-- results, so @combine@ must be associative and commutative. The list is read lazily and may be far
-- larger than memory. As with 'foldl'', @combine@ should be strict.
mapReduce ::
  forall a b. (Sendable a, Sendable b) => Closure (a -> b) -> Closure (b -> b -> b) -> b -> [a] -> IO b
mapReduce = mapReduceNoting (static (pure ()))

-- | Runs the action after each task, where that ran.
mapReduceNoting ::
  forall a b.
  (Sendable a, Sendable b) =>
  Closure (IO ()) ->
  Closure (a -> b) ->
  Closure (b -> b -> b) ->
  b ->
  [a] ->
  IO b
mapReduceNoting note function combine identity inputs =
  evaluate . List.foldl' (unclosure combine) identity =<< foldOnEveryPe step identity inputs
  where
    step = static accumulate `apply` codec @b `apply` note `apply` function `apply` combine

accumulate :: Codec b -> IO () -> (a -> b) -> (b -> b -> b) -> b -> a -> IO b
accumulate Codec note function combine total input = evaluate (combine total $!! function input) <* note

-- | @divideAndConquer depth divide combine@ solves a problem that @divide@ either answers ('Left')
-- or splits ('Right'). Parts are spawned round-robin down to @depth@ levels, and solved in place
-- below that. Choose a depth that gives each PE several parts.
divideAndConquer ::
  forall a b.
  (Sendable a, Sendable b) =>
  Int ->
  Closure (a -> Either b [a]) ->
  Closure (a -> [b] -> b) ->
  a ->
  IO b
divideAndConquer depth divide combine problem = case unclosure divide problem of
  Left solution -> evaluate solution
  Right parts -> evaluate . unclosure combine problem =<< solveAll parts
  where
    solveAll
      | depth > 0 = mapM await <=< mapM (spawnIO . (deeper <@>))
      | otherwise = pure . map solveHere
    solveHere part = either id (unclosure combine part . map solveHere) (unclosure divide part)
    deeper =
      static (\Codec Codec -> divideAndConquer) `apply` codec @a `apply` codec @b
        <@> (depth - 1) `apply` quote divide `apply` quote combine

-- | Streams a list through the stages: the first on this PE, the second on the next, and so on
-- round. Input and result are lazy. For stages that change the type, chain 'through'.
pipeline :: Sendable a => [Closure ([a] -> [a])] -> [a] -> IO [a]
pipeline [] inputs = pure inputs
pipeline (first : later) inputs = do
  pes <- drop <$> thisPe <*> fmap cycle allPes
  source <- offer (unclosure first inputs)
  consume =<< foldM (\stream (pe, stage) -> through pe stage stream) source (zip pes later)

-- | Runs a node for each input, round-robin from PE 1. A node gets its input and the stream from
-- the node before it, and returns its result and the stream for the node after it; the last node
-- feeds the first. Some node must produce an element before it demands one.
ring ::
  forall a b r. (Sendable a, Sendable b, Sendable r) => Closure (a -> [r] -> (b, [r])) -> [a] -> IO [b]
ring node inputs = do
  pes <- allPes
  -- Each link carries one message: the handle of a node's stream.
  (toNodes, fromNodes) <- unzip <$> mapM (const (newChannel 1)) inputs
  futures <- forM (zip4 (cycle pes) inputs fromNodes (drop 1 (cycle toNodes))) $ \(pe, input, from, to) ->
    spawnIOAt pe (static ringNode `apply` codec @r `apply` (node <@> input) <@> from <@> to)
  mapM await futures

ringNode :: Codec r -> ([r] -> (b, [r])) -> Receiver (Stream r) -> Sender (Stream r) -> IO b
ringNode Codec node before after = do
  link <- newEmptyMVar
  ~(result, outgoing) <- node <$> unsafeInterleaveIO (takeMVar link)
  send after =<< offer outgoing
  close after
  putMVar link . concat =<< mapM consume =<< drain before
  pure result
  where
    drain source = receive source >>= maybe (pure []) (\stream -> (stream :) <$> drain source)
