{-# LANGUAGE RankNTypes #-}

-- | The threads that run processes on this PE.
module MPSystem.Thread (forkProcess, forkNamed, interrupt, cancelOrphans, cancellable, inOrder, stopProcess, stopAllProcesses) where

import Control.Concurrent
import Control.Concurrent.Async (AsyncCancelled (..), wait, withAsync)
import Control.Exception
import Control.Monad (unless, void, when, (<=<))
import Data.IORef (IORef, atomicModifyIORef', atomicWriteIORef, newIORef, readIORef)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import MPSystem.Backend (Life)
import MPSystem.CommThread (awaitCollection)
import MPSystem.Node
import MPSystem.Ref
import System.IO.Unsafe (unsafePerformIO)
import System.Mem.Weak (Weak, deRefWeak)

-- | Weak, or GHC would not tell a thread that it is deadlocked.
running :: IORef (Map Ref (Maybe (Weak ThreadId)))
running = unsafePerformIO (newIORef mempty)
{-# NOINLINE running #-}

-- | Starts a thread whose uncaught exception ends the job, unless 'stopProcess' threw it.
forkProcess :: IO () -> IO ThreadId
forkProcess action = freshRef >>= \name -> forkNamed name (\unmask -> unmask action)

-- | As 'forkProcess', for 'interrupt'. The action starts masked.
forkNamed :: Ref -> ((forall a. IO a -> IO a) -> IO ()) -> IO ThreadId
forkNamed name action = mask_ $ do
  node <- theNode
  let change how = atomicModifyIORef' running (\threads -> (how threads, ()))
      end exception = do
        self <- myThreadId
        unless (fromException exception == Just (Stopped self)) (endJob node (Just exception))
  -- In two steps, since the thread may finish before it is known.
  change (Map.insert name Nothing)
  thread <- forkIOWithUnmask $ \unmask -> do
    action (\inner -> unmask (awaitCollection (nodeOutbox node) >> inner)) `catch` end
    change (Map.delete name)
  weak <- mkWeakThreadId thread
  thread <$ change (Map.adjust (const (Just weak)) name)

withThreads :: Foldable f => (ThreadId -> IO ()) -> f (Maybe (Weak ThreadId)) -> IO ()
withThreads action = mapM_ (mapM_ (mapM_ action <=< deRefWeak))

-- | Throws to the thread, if it is still running. Never waits.
interrupt :: Exception e => Ref -> e -> IO ()
interrupt name exception =
  withThreads (void . forkIO . (`throwTo` exception)) . Map.lookup name =<< readIORef running

-- | Cancels the processes whose results would go to this life. Never waits.
cancelOrphans :: Life -> IO ()
cancelOrphans life = mapM_ (`interrupt` AsyncCancelled) . filter ((== life) . lifeOf) . Map.keys =<< readIORef running

-- | A user's task that catches every exception swallows its cancellation too. So this gives a loop
-- an action to run after each task, which throws if the caller has been interrupted.
cancellable :: (IO () -> IO a) -> IO a
cancellable loop = mask $ \restore -> do
  cancelled <- newIORef False
  withAsync (restore (loop (readIORef cancelled >>= (`when` throwIO AsyncCancelled)))) $ \thread ->
    restore (wait thread) `onException` atomicWriteIORef cancelled True

-- | As 'mapM', for a user's tasks.
inOrder :: (a -> IO b) -> [a] -> IO [b]
inOrder action [input] = pure <$> action input
inOrder action inputs = cancellable (\heed -> mapM (\input -> action input <* heed) inputs)

-- | Never waits.
stopProcess :: ThreadId -> IO ()
stopProcess thread = void (forkIO (throwTo thread (Stopped thread)))

-- | Never waits.
stopAllProcesses :: IO ()
stopAllProcesses = withThreads stopProcess =<< readIORef running

-- | Names its target, because a lazy value that it cut short may throw it again in another thread.
newtype Stopped = Stopped ThreadId
  deriving (Eq)

instance Show Stopped where
  show _ = "a stream's producer was stopped"

instance Exception Stopped where
  toException = asyncExceptionToException
  fromException = asyncExceptionFromException
