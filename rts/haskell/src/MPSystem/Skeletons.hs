{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TupleSections #-}
{-# LANGUAGE TypeApplications #-}

-- | Common patterns of parallel work.
module MPSystem.Skeletons
  (parMap, parMapIO, workPool, workPoolIO, mapReduce, mapReduceIO, mapReduceNoting, divideAndConquer, pipeline, ring)
where

import Control.Concurrent (newEmptyMVar, putMVar, takeMVar, threadDelay)
import Control.Concurrent.Async (race)
import Control.Exception (bracket, bracketOnError, evaluate, onException, throwIO)
import Control.Monad (forM, forever, replicateM, (<=<))
import Data.List (sortOn, transpose, unfoldr, zip5)
import qualified Data.List as List
import Data.Maybe (catMaybes)
import Data.Void (Void)
import MPSystem.Backend (Life (..))
import MPSystem.Channel
import MPSystem.Closure
import MPSystem.Crew (mayRunAgain, taskPes)
import MPSystem.Farm
import MPSystem.Node
import MPSystem.Partition (runsOf)
import MPSystem.Process (runOnEach)
import MPSystem.Repeat
import MPSystem.Sendable
import MPSystem.Stream
import MPSystem.Supervisor
import MPSystem.Thread (inOrder)
import System.IO.Unsafe (unsafeInterleaveIO)

-- | 'map', with the elements dealt to the PEs like cards, one message each way for each PE. For
-- tasks of any size whose costs are alike or change slowly along the list.
parMap :: (Sendable a, Sendable b) => Closure (a -> b) -> [a] -> IO [b]
parMap function = deal (inIO function) (namedAfter function (static (\each -> pure . map each) `apply` function))

-- | As 'parMap', for an action. Each PE runs its share in order.
parMapIO :: (Sendable a, Sendable b) => Closure (a -> IO b) -> [a] -> IO [b]
parMapIO action = deal action (namedAfter action (static inOrder `apply` action))

-- | Takes the action for one input, and the same for a whole hand of them.
deal :: (Sendable a, Sendable b) => Closure (a -> IO b) -> Closure ([a] -> IO [b]) -> [a] -> IO [b]
deal action play inputs = do
  pes <- allPes
  survives >>= \case
    True -> superviseAll action (hands (handsPerWorker * max 1 (length pes - 1)) (zip [0 ..] inputs))
    False -> concat . toAndFro . transpose <$> runOnEach (zip pes (map (play <@>) (hands (length pes) inputs)))

-- | In a job that survives. A loss then costs only so small a part of a worker's share.
handsPerWorker :: Int
handsPerWorker = 16

hands :: Int -> [a] -> [[a]]
hands count = transpose . toAndFro . takeWhile (not . null) . unfoldr (Just . splitAt count)

-- | Turns every other round about, so that no PE always gets the dearer task of a round, or all the
-- odd-numbered ones.
toAndFro :: [[a]] -> [[a]]
toAndFro = zipWith ($) (cycle [id, reverse])

-- | 'map', where each PE asks for another task when it has finished one. For uneven tasks of some
-- milliseconds or more.
workPool :: (Sendable a, Sendable b) => Closure (a -> b) -> [a] -> IO [b]
workPool = workPoolIO . inIO

-- | As 'workPool', for an action.
workPoolIO :: (Sendable a, Sendable b) => Closure (a -> IO b) -> [a] -> IO [b]
workPoolIO action tasks = survives >>= \case
  True -> superviseAll action (oneByOne tasks)
  False -> map snd . sortOn fst . concat <$> foldOnEveryPe (static record `apply` asTask action) [] (zip [0 ..] tasks)

record :: (a -> IO b) -> [(Int, b)] -> (Int, a) -> IO [(Int, b)]
record action done (index, task) = (\result -> (index, result) : done) <$> action task

-- | @mapReduce function combine identity@ maps as 'workPool' does, and each PE combines its own
-- results, so @combine@ must be associative and commutative. The list is read lazily and may be far
-- larger than memory. As with 'foldl'', @combine@ should be strict.
mapReduce :: (Sendable a, Sendable b) => Closure (a -> b) -> Closure (b -> b -> b) -> b -> [a] -> IO b
mapReduce = mapReduceIO . inIO

-- | As 'mapReduce', for an action.
mapReduceIO :: (Sendable a, Sendable b) => Closure (a -> IO b) -> Closure (b -> b -> b) -> b -> [a] -> IO b
mapReduceIO = mapReduceNoting (static (pure ()))

-- | Runs the first action after each task, on any PE.
mapReduceNoting ::
  (Sendable a, Sendable b) => Closure (IO ()) -> Closure (a -> IO b) -> Closure (b -> b -> b) -> b -> [a] -> IO b
mapReduceNoting note action combine identity inputs = survives >>= \case
  -- A total that a worker kept would be lost with it.
  True -> supervise 0 action add identity (oneByOne inputs)
  False -> evaluate . List.foldl' (unclosure combine) identity =<< foldOnEveryPe step identity inputs
  where
    add total _ = accumulate (unclosure note) (either throwIO pure) (unclosure combine) total
    step = static accumulate `apply` note `apply` asTask action `apply` combine

accumulate :: IO () -> (a -> IO b) -> (b -> b -> b) -> b -> a -> IO b
accumulate note action combine total input = (evaluate . combine total =<< action input) <* note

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
divideAndConquer depth divide combine problem = survives >>= \case
  True -> evaluate . head =<< levelByLevel depth divide combine [problem]
  False -> either evaluate (evaluate . unclosure combine problem <=< solveAll) (unclosure divide problem)
  where
    solveAll
      | depth > 0 = runOnEach <=< mapM (\part -> (,deeper <@> part) <$> nextPe)
      | otherwise = pure . map (solveHere (unclosure divide) (unclosure combine))
    deeper =
      namedAfter divide $
        static (\Codec Codec -> divideAndConquer) `apply` codec @a `apply` codec @b
          <@> (depth - 1) `apply` quote divide `apply` quote combine

solveHere :: (a -> Either b [a]) -> (a -> [b] -> b) -> a -> b
solveHere divide combine problem = either id (combine problem . map (solveHere divide combine)) (divide problem)

-- | With a pool for each step, so that no worker holds the results of others when it is lost.
levelByLevel :: (Sendable a, Sendable b) => Int -> Closure (a -> Either b [a]) -> Closure (a -> [b] -> b) -> [a] -> IO [b]
levelByLevel depth divide combine problems
  | depth <= 0 || null problems = workPool (namedAfter divide (static solveHere `apply` divide `apply` combine)) problems
  | otherwise = do
    divided <- workPool divide problems
    let splits = [(problem, parts) | (problem, Right parts) <- zip problems divided]
    solved <- levelByLevel (depth - 1) divide combine (concatMap snd splits)
    fillIn divided <$> workPool (namedAfter combine (static uncurry `apply` combine)) (zip (map fst splits) (runsOf (map (length . snd) splits) solved))
  where
    fillIn (Left solution : rest) combined = solution : fillIn rest combined
    fillIn (Right _ : rest) (solution : combined) = solution : fillIn rest combined
    fillIn _ _ = []

-- | Streams a list through the stages: the first on this PE, the second on the next, and so on
-- round. Input and result are lazy. For stages that change the type, chain 'through'.
pipeline :: Sendable a => [Closure ([a] -> [a])] -> [a] -> IO [a]
pipeline [] inputs = pure inputs
pipeline (first : later) inputs = do
  here <- thisPe
  pes <- drop 1 . dropWhile (/= here) . cycle . map lifePe <$> upLives
  let chain next rest = bracketOnError next withdraw $ \stream -> case rest of
        [] -> consume stream
        (pe, stage) : others -> chain (through pe stage stream) others
  chain (offer (unclosure first inputs)) (zip pes later)

-- | Runs a node for each input, round-robin from PE 1. A node gets its input and the stream from
-- the node before it, and returns its result and the stream for the node after it; the last node
-- feeds the first. Some node must produce an element before it demands one.
ring ::
  forall a b r. (Sendable a, Sendable b, Sendable r) => Closure (a -> [r] -> (b, [r])) -> [a] -> IO [b]
ring node inputs = theRoster >>= \before -> againIfLost (const (mayRunAgain before)) $ do
  pes <- taskPes
  let withChannels count = bracket (replicateM count (newChannel 1)) (mapM_ (abandon . snd))
  -- Each link carries one message: the handle of a node's stream.
  withChannels (length inputs) $ \links -> withChannels (length inputs) $ \results -> do
    let nodes =
          [ (pe, namedAfter node (static ringNode `apply` codec @b `apply` codec @r `apply` (node <@> input) <@> from <@> to <@> result))
            | (pe, input, (_, from), (to, _), (result, _)) <- zip5 (cycle pes) inputs links (drop 1 (cycle links)) results
          ]
    either (const []) catMaybes <$> race (runOnEach nodes) (forM results (receive . snd))

-- | The next node may need its stream after it has its own result, so it stays until it is cancelled.
ringNode :: Codec b -> Codec r -> ([r] -> (b, [r])) -> Receiver (Stream r) -> Sender (Stream r) -> Sender b -> IO Void
ringNode Codec Codec node before after answer = do
  link <- newEmptyMVar
  ~(result, outgoing) <- node <$> unsafeInterleaveIO (takeMVar link)
  bracket (offer outgoing) withdraw $ \stream -> do
    send after stream
    putMVar link . concat =<< mapM consume =<< (receive before `onException` dropRequest before)
    send answer result
    forever (threadDelay 1000000000)
