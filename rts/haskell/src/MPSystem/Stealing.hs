{-# LANGUAGE ExistentialQuantification #-}
{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Tasks that spawn tasks and wait for them. A task runs where it was spawned unless an idle PE
-- takes it first, so spawning is cheap: a task is worth making for some tens of microseconds of work.
--
-- > fib :: Int -> Task Int
-- > fib n
-- >   | n < 2 = pure n
-- >   | otherwise = sum <$> mapTasks (static fib) [n - 1, n - 2]
--
-- Each PE has one worker. While a task waits for a child that was taken, its worker runs only tasks
-- that are deeper in the tree, so no worker's stack is deeper than the tree.
--
-- Under @mprun --survive@ the caller hands out the tasks instead, and runs those of a lost worker
-- again, with any 'IO' that they do.
module MPSystem.Stealing (Task, runTask, runTaskWith, Promise, spawnTask, awaitTask, mapTasks) where

import Control.Concurrent (MVar, newEmptyMVar, putMVar, readMVar, threadDelay)
import Control.Concurrent.Async (race, race_)
import Control.Concurrent.STM
import Control.Exception (bracket, evaluate, finally, throwIO)
import Control.Monad (forM_, forever, join, unless, void, when)
import Data.Binary (Binary (..), getWord8, putWord8)
import qualified Data.ByteString.Lazy as Lazy
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import Data.Maybe (catMaybes)
import Data.Void (absurd)
import Data.Word (Word64)
import GHC.Clock (getMonotonicTimeNSec)
import GHC.Exts (Any)
import MPSystem.Closure
import MPSystem.CommThread (Outbox, giveTurn)
import MPSystem.Deque
import MPSystem.Failure
import MPSystem.Group
import MPSystem.Node
import MPSystem.Port
import MPSystem.Process (inSpan)
import MPSystem.Progress
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Task
import MPSystem.Thread
import MPSystem.Tree.Keeper
import System.IO (fixIO)
import System.IO.Unsafe (unsafeDupablePerformIO)

data Worker = Worker
  { outbox :: Outbox,
    scheduler :: Scheduler,
    deque :: Deque Child,
    -- | What to do with the result of each child that was taken, by its ticket.
    tickets :: IORef (Int, IntMap.IntMap (Lazy.ByteString -> IO ())),
    -- | What the handler leaves for the worker's thread.
    inbox :: TQueue Note,
    self :: IORef Ref,
    -- | The other workers, starting with the next to ask.
    victims :: IORef [Ref],
    started :: IORef Int,
    -- | When the communication thread is next due a turn.
    nextTurn :: IORef Word64,
    stopped :: IORef Bool,
    -- | Filled when the worker has ended, however that came.
    over :: MVar ()
  }

data Note
  = -- | From a thief, for a task below this depth.
    Steal Ref Depth
  | -- | With the victim and the ticket, for the result.
    forall a. Grant Depth Ref Int (Closure (Codec a)) (Closure (Task a))
  | Refuse
  | -- | A worker that refused has a task now.
    Hint
  | Result Int Lazy.ByteString
  | -- | A task's arguments threw as they were being sent.
    Failed Failure
  | Stop

instance Binary Note where
  put (Steal thief depth) = putWord8 0 <> put (thief, depth)
  put (Grant depth victim ticket result task) = putWord8 1 <> put (depth, victim, ticket, result, task)
  put Refuse = putWord8 2
  put Hint = putWord8 3
  put (Result ticket bytes) = putWord8 4 <> put (ticket, bytes)
  put (Failed failure) = putWord8 5 <> put failure
  put Stop = putWord8 6
  get = getWord8 >>= \case
    0 -> Steal <$> get <*> get
    1 -> Grant <$> get <*> get <*> get <*> get @(Closure (Codec Any)) <*> get
    2 -> pure Refuse
    3 -> pure Hint
    4 -> Result <$> get <*> get
    5 -> Failed <$> get
    _ -> pure Stop

tell :: Ref -> Note -> IO ()
tell = post . Port

-- | Runs the task with the help of every PE. If any task throws, all stop, and this throws a
-- 'RemoteException'.
runTask :: Sendable a => Closure (Task a) -> IO a
runTask root = survives >>= \case
  True -> keepTree (const id) root
  False -> runReporting Nothing root

-- | As 'runTask', and reports five times a second how many tasks have been run.
runTaskWith :: Sendable a => (Progress -> IO ()) -> Closure (Task a) -> IO a
runTaskWith report root = survives >>= \case
  True -> keepTree (\count -> periodically (count >>= \done -> report (Progress done Nothing))) root
  False -> runCounting report root

runCounting :: Sendable a => (Progress -> IO ()) -> Closure (Task a) -> IO a
runCounting report root = do
  counts <- newIORef IntMap.empty
  let note (pe, count) = atomicModifyIORef' counts (\known -> (IntMap.insert pe count known, ()))
  bracket (openPort note) closePort $ \(Port port) ->
    periodically (readIORef counts >>= \known -> report (Progress (sum known) Nothing)) (runReporting (Just port) root)

periodically :: IO () -> IO a -> IO a
periodically step action = either absurd id <$> race (forever (step >> threadDelay 200000)) action

runReporting :: forall a. Sendable a => Maybe Ref -> Closure (Task a) -> IO a
runReporting counts root = do
  here <- thisPe
  let rootOn pe = if pe == here then static Just `apply` root else static Nothing
      member pe = (if pe == here then namedAfter root else id) (static work <@> counts `apply` rootOn pe)
  results <- runGroup member
  case catMaybes results of
    [result] -> pure result
    _ -> error "runTask: the root has one worker"

work :: Maybe Ref -> Maybe (Task a) -> Rendezvous -> IO (Maybe a)
work counts root rendezvous = cancellable $ \ifCancelled -> do
  node <- theNode
  worker <- fixIO $ \made ->
    Worker (nodeOutbox node) (Scheduler ifCancelled (offer made) (\depth _ -> workUntil made depth)) <$> newDeque <*> newIORef (0, mempty) <*> newTQueueIO
      <*> newIORef (wellKnownRef (nodeLife node)) <*> newIORef [] <*> newIORef 0 <*> newIORef 0 <*> newIORef False
      <*> newEmptyMVar
  let reportTo port = periodically (readIORef (started worker) >>= \count -> post (Port port) (nodePe node, count))
  (`finally` putMVar (over worker) ()) . joinGroup rendezvous (onNote worker) $ \members -> maybe id reportTo counts $ do
    let (before, own, after) = IntMap.splitLookup (nodePe node) ((\(Port ref) -> ref) <$> members)
        others = IntMap.elems after ++ IntMap.elems before
    mapM_ (writeIORef (self worker)) own
    writeIORef (victims worker) others
    case root of
      Just task -> Just <$> run worker 1 task <* mapM_ (`tell` Stop) others
      Nothing -> Nothing <$ helpUntil worker 0 (readIORef (stopped worker))

-- | In the communication thread, so that a worker in a long task can be robbed. Evaluating a task's
-- arguments may wait, so that gets a thread.
onNote :: Worker -> Note -> IO ()
onNote worker (Steal thief limit) = steal (deque worker) thief limit >>= maybe (tell thief Refuse) grant
  where
    grant (depth, Child task promise) = do
      let keep bytes = (writeIORef promise . Just $! decodeValue bytes) >> noteReturn (deque worker) depth
      ticket <- atomicModifyIORef' (tickets worker) (\(n, open) -> ((n + 1, IntMap.insert n keep open), n))
      victim <- readIORef (self worker)
      let send = reportingTo (tell thief . Failed) (tell thief (Grant depth victim ticket codec task))
      void (forkProcess (race_ (readMVar (over worker)) send))
onNote worker note = atomically (writeTQueue (inbox worker) note)

-- | Runs a task to its end, and its children too.
run :: Worker -> Depth -> Task a -> IO a
run worker depth task = do
  modifyIORef' (started worker) (+ 1)
  now <- getMonotonicTimeNSec
  due <- (<= now) <$> readIORef (nextTurn worker)
  when due (writeIORef (nextTurn worker) (now + nanosecondsPerTurn) >> giveTurn (outbox worker))
  let body = (evaluate =<< under task (scheduler worker) depth) <* workUntil worker depth (pure False)
  -- At each turn GHC scans the stack down to the first thunk that it has seen before. Without one
  -- here and there, a deep tree would spend a quarter of its time on that.
  if depth `rem` 4 == 0 then evaluate (unsafeDupablePerformIO body) else body

offer :: Worker -> Depth -> Child -> IO Int
offer worker depth child = do
  thieves <- push (deque worker) (depth + 1) child
  0 <$ unless (null thieves) (mapM_ (`tell` Hint) thieves >> giveTurn (outbox worker))

-- | So that thieves are answered well within a time slice.
nanosecondsPerTurn :: Word64
nanosecondsPerTurn = 25000

-- | Until the condition holds or every child of the task at this depth has ended.
workUntil :: Worker -> Depth -> IO Bool -> IO ()
workUntil worker depth condition = do
  done <- condition
  unless done $
    popBelow (deque worker) depth >>= \case
      Just (Child task promise) -> do
        writeIORef promise . Just =<< run worker (depth + 1) (unclosure task)
        workUntil worker depth condition
      Nothing -> do
        let waiting = hasTasksAway (deque worker) (depth + 1)
        waiting >>= \now -> when now (helpUntil worker depth ((||) <$> condition <*> (not <$> waiting)))

-- | Asks the other workers in turn for tasks below this depth. Once all have refused, it sleeps
-- until one says that it has a task.
helpUntil :: Worker -> Depth -> IO Bool -> IO ()
helpUntil worker depth condition = afresh
  where
    afresh = readIORef (victims worker) >>= next
    next unasked = condition >>= \done -> unless done $ case unasked of
      [] -> hear >> afresh
      victim : rest -> do
        own <- readIORef (self worker)
        tell victim (Steal own depth)
        answer rest
    -- A hint that comes meanwhile may be from one who has refused already.
    answer unasked = hear >>= \case
      Grant its victim ticket result task -> inSpan (nameOf task) (runStolen its victim ticket (unclosure result) (unclosure task)) >> afresh
      Refuse -> next unasked
      Hint -> readIORef (victims worker) >>= answer
      Stop -> pure () -- the victim may have gone
      _ -> answer unasked

    hear = do
      note <- atomically (readTQueue (inbox worker))
      note <$ case note of
        Result ticket bytes -> join . atomicModifyIORef' (tickets worker) $ \(n, open) ->
          ((n, IntMap.delete ticket open), forM_ (IntMap.lookup ticket open) ($ bytes))
        Failed (Failure cause) -> throwIO cause
        Stop -> writeIORef (stopped worker) True
        _ -> pure ()

    runStolen :: Depth -> Ref -> Int -> Codec a -> Task a -> IO ()
    runStolen its victim ticket Codec task = do
      modifyIORef' (victims worker) (\known -> let others = filter (/= victim) known in length others `seq` victim : others)
      tell victim . Result ticket . encodeValue =<< run worker its task
