{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Common patterns of parallel work. They use only what "MPSystem" exports, so they also show how
-- to write your own.
module MPSystem.Skeletons (parMap, workPool, mapReduce, divideAndConquer, pipeline, ring) where

import Control.Concurrent (newEmptyMVar, putMVar, takeMVar, yield)
import Control.Exception (evaluate, finally, handle)
import Control.Monad (foldM, forM, zipWithM, (<=<))
import Data.Binary (Binary, encode)
import qualified Data.ByteString.Lazy as Lazy
import Data.List (foldl', sortOn, transpose, unfoldr, zip4)
import MPSystem.Channel
import MPSystem.Closure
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

record :: Codec b -> (a -> b) -> [(Int, b)] -> (Int, a) -> [(Int, b)]
record Codec function done (index, task) = (\result -> (index, result) : done) $!! function task

-- | @mapReduce function combine identity@ maps as 'workPool' does, and each PE combines its own
-- results, so @combine@ must be associative and commutative. The list is read lazily and may be far
-- larger than memory. As with 'foldl'', @combine@ should be strict.
mapReduce ::
  forall a b. (Sendable a, Sendable b) => Closure (a -> b) -> Closure (b -> b -> b) -> b -> [a] -> IO b
mapReduce function combine identity inputs =
  evaluate . foldl' (unclosure combine) identity =<< foldOnEveryPe step identity inputs
  where
    step = static accumulate `apply` codec @b `apply` function `apply` combine

accumulate :: Codec b -> (a -> b) -> (b -> b -> b) -> b -> a -> b
accumulate Codec function combine total input = combine total $!! function input

-- | Every PE folds over the tasks that it draws from one channel.
foldOnEveryPe :: forall a s. (Sendable a, Sendable s) => Closure (s -> a -> s) -> s -> [a] -> IO [s]
foldOnEveryPe step initial tasks = do
  pes <- allPes
  channel@(pool, _) <- newChannel (2 * length pes)
  workers <- forM pes $ \pe ->
    spawnIOAt pe (static drawTasks `apply` codec @a `apply` step <@> initial <@> channel)
  -- A worker that fails closes the channel, and its future says why.
  handle (\ChannelClosed -> pure ()) (mapM_ (send pool) tasks) `finally` close pool
  mapM await workers

drawTasks :: Codec a -> (s -> a -> s) -> s -> (Sender a, Receiver a) -> IO s
drawTasks Codec step initial (pool, source) = go initial `finally` close pool
  where
    -- On the pool's own PE, the yield lets it be refilled and other PEs be served between tasks.
    go state = yield >> receive source >>= maybe (pure state) (go <=< evaluate . step state)

-- | Evaluates the argument fully first, so that a lazy result cannot put off its task's work.
($!!) :: Binary a => (a -> b) -> a -> b
function $!! value = Lazy.length (encode value) `seq` function value

infixr 0 $!!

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
