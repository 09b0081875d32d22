-- | A worker's side of "MPSystem.Tree.Keeper". It runs a task and its descendants unreported for a short
-- time. Then it reports all that is open, and each task that must wait stays here in its thread.
module MPSystem.Tree.Worker (workOnTree) where

import Control.Concurrent
import Control.Concurrent.Async (AsyncCancelled (..))
import Control.Exception
import Control.Monad (forM_, forever, unless, void, when)
import Data.ByteString.Lazy (ByteString)
import Data.IORef
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Maybe (isJust)
import Data.Word (Word64)
import GHC.Clock (getMonotonicTimeNSec)
import MPSystem.Closure
import MPSystem.Port
import MPSystem.Process (inSpan)
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Task
import MPSystem.Tree.Protocol

-- | One thread at a time runs, so only 'threads' needs atomic changes.
data Worker = Worker
  { tell :: Report -> IO (),
    -- | From then on, every child is reported and left to the keeper.
    deadline :: IORef Word64,
    begun :: IORef Int,
    waiting :: IORef (Map Ref (Maybe String, MVar (IntMap ByteString))),
    -- | Filled when the running thread waits, ends or throws.
    paused :: MVar (Maybe SomeException),
    -- | Each with a sign that it has ended.
    threads :: IORef (Map ThreadId (MVar ())),
    isCancelled :: IORef Bool
  }

-- | A task that has begun.
data Frame = Frame
  { label :: Maybe String,
    -- | Its name in the ledger, or how to give it one.
    identity :: IORef (Either (IO Ref) Ref),
    family :: IORef Family
  }

-- | A task's children, by their numbers.
data Family = Family
  { size :: !Int,
    -- | These two are unreported, and newest first.
    unstarted, finished :: ![(Int, Child)],
    away :: !(IntMap Child)
  }

-- | A loss costs at most this much of a worker's finished work, and reports cost a few percent of it.
nanosecondsUnreported :: Word64
nanosecondsUnreported = 30000000

-- | Gives the port its own, and then obeys until it is cancelled or a task throws.
workOnTree :: Ref -> IO ()
workOnTree keeper = do
  let reports = Port keeper :: Port (Either Ref Report)
  worker <-
    Worker (post reports . Right) <$> newIORef 0 <*> newIORef 0 <*> newIORef mempty <*> newEmptyMVar
      <*> newIORef mempty <*> newIORef False
  orders <- newEmptyMVar
  bracket (openPort (putMVar orders)) closePort $ \(Port own) -> do
    post reports (Left own)
    forever (uncurry (obey worker) =<< takeMVar orders) `finally` uninterruptibleMask_ (cancelThreads worker)

obey :: Worker -> Bool -> Order -> IO ()
obey worker mayKeepChildren order = do
  now <- getMonotonicTimeNSec
  writeIORef (deadline worker) (if mayKeepChildren then now + nanosecondsUnreported else 0)
  writeIORef (begun worker) 0
  case order of
    Start name packed -> case unpack packed of
      Unpacked result task -> untilPaused (nameOf task) (inThread worker (start result name task))
    Resume name results -> do
      (its, mail) <- (Map.! name) <$> readIORef (waiting worker)
      modifyIORef' (waiting worker) (Map.delete name)
      untilPaused its (putMVar mail results)
  tell worker . Idle =<< readIORef (begun worker)
  where
    untilPaused name action = inSpan name (action >> takeMVar (paused worker) >>= mapM_ throwIO)
    start :: Codec a -> Ref -> Closure (Task a) -> IO ()
    start Codec name task = void (run worker (Right name) task)

inThread :: Worker -> IO () -> IO ()
inThread worker action = mask_ $ do
  ended <- newEmptyMVar
  known <- newEmptyMVar
  let change how = atomicModifyIORef' (threads worker) (\now -> (how now, ()))
  thread <- forkIOWithUnmask $ \unmask -> do
    outcome <- try (unmask action)
    change . Map.delete =<< uninterruptibleMask_ (readMVar known)
    _ <- tryPutMVar (paused worker) (either Just (const Nothing) outcome)
    putMVar ended ()
  change (Map.insert thread ended)
  putMVar known thread

cancelThreads :: Worker -> IO ()
cancelThreads worker = do
  atomicWriteIORef (isCancelled worker) True
  running <- readIORef (threads worker)
  mapM_ (`throwTo` AsyncCancelled) (Map.keys running)
  mapM_ readMVar running

-- | Runs a task to its end, and its children too. Says whether the ledger has the result.
run :: Sendable a => Worker -> Either (IO Ref) Ref -> Closure (Task a) -> IO (a, Bool)
run worker name task = do
  modifyIORef' (begun worker) (+ 1)
  frame <- Frame (nameOf task) <$> newIORef name <*> newIORef (Family 0 [] [] mempty)
  let scheduler = Scheduler (stopIfCancelled worker) (const (spawn worker frame)) (\_ number -> work worker frame (Just number))
  result <- evaluate =<< under (unclosure task) scheduler 0
  work worker frame Nothing (pure False)
  known <- either (const Nothing) Just <$> readIORef (identity frame)
  forM_ known (\own -> tell worker (Finished own (encodeValue result)))
  pure (result, isJust known)

stopIfCancelled :: Worker -> IO ()
stopIfCancelled worker = readIORef (isCancelled worker) >>= (`when` throwIO AsyncCancelled)

spawn :: Worker -> Frame -> Child -> IO Int
spawn worker frame child = do
  now <- readIORef (family frame)
  writeIORef (family frame) $! now {size = size now + 1, unstarted = (size now, child) : unstarted now}
  size now <$ reportIfDue worker frame

-- | Until the condition holds, or the given child or else every child has ended.
work :: Worker -> Frame -> Maybe Int -> IO Bool -> IO ()
work worker frame wanted condition = do
  done <- condition
  unless done $ do
    now <- readIORef (family frame)
    case unstarted now of
      (number, child) : rest -> do
        writeIORef (family frame) $! now {unstarted = rest}
        runChild worker frame number child
        reportIfDue worker frame
        again
      [] -> forM_ (firstAway (away now)) (\number -> awaitKeeper worker frame number >> again)
  where
    again = work worker frame wanted condition
    firstAway children = case wanted of
      Just number -> number <$ IntMap.lookup number children
      Nothing -> fst <$> IntMap.lookupMin children

runChild :: Worker -> Frame -> Int -> Child -> IO ()
runChild worker frame number child@(Child task promise) = do
  let introduce = do
        parent <- report worker frame
        name <- freshRef
        name <$ tell worker (Spawned parent number (pack task) (Running name))
  (result, isReported) <- run worker (Left introduce) task
  writeIORef promise (Just result)
  unless isReported (modifyIORef' (family frame) (\now -> now {finished = (number, child) : finished now}))

reportIfDue :: Worker -> Frame -> IO ()
reportIfDue worker frame = do
  due <- (<=) <$> readIORef (deadline worker) <*> getMonotonicTimeNSec
  when due (void (report worker frame))

-- | Brings the ledger up to date with the task and those beneath it on the stack, and gives its name.
report :: Worker -> Frame -> IO Ref
report worker frame = do
  name <- either id pure =<< readIORef (identity frame)
  writeIORef (identity frame) (Right name)
  now <- readIORef (family frame)
  writeIORef (family frame) $! now {unstarted = [], finished = [], away = away now <> IntMap.fromList (unstarted now)}
  forM_ (finished now) $ \(number, Child task promise) ->
    readIORef promise >>= mapM_ (tell worker . Spawned name number (pack task) . Over . encodeValue)
  forM_ (reverse (unstarted now)) $ \(number, Child task _) ->
    tell worker . Spawned name number (pack task) . Unstarted =<< freshRef
  pure name

awaitKeeper :: Worker -> Frame -> Int -> IO ()
awaitKeeper worker frame number = do
  stopIfCancelled worker
  name <- report worker frame
  mail <- newEmptyMVar
  modifyIORef' (waiting worker) (Map.insert name (label frame, mail))
  tell worker (Waiting name number)
  putMVar (paused worker) Nothing
  results <- takeMVar mail
  now <- readIORef (family frame)
  sequence_ (IntMap.intersectionWith (\(Child _ promise) bytes -> writeIORef promise . Just $! decodeValue bytes) (away now) results)
  writeIORef (family frame) $! now {away = away now `IntMap.difference` results}
