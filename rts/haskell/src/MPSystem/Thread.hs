{-# LANGUAGE RankNTypes #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE TypeApplications #-}

-- | The threads that run processes on this PE, and what becomes of their exceptions.
module MPSystem.Thread
  ( RemoteException (..),
    forkProcess,
    forkNamed,
    interrupt,
    stopProcess,
    stopAllProcesses,
    reportingTo,
    describe,
  )
where

import Control.Concurrent
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad (unless, void, (<=<))
import Data.Binary (Binary (..))
import Data.Either (fromRight)
import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import MPSystem.Backend
import MPSystem.CommThread (awaitCollection)
import MPSystem.Node
import MPSystem.Ref
import System.Exit (ExitCode (..))
import System.IO.Unsafe (unsafePerformIO)
import System.Mem.Weak (Weak, deRefWeak)

-- | An exception that escaped from a process or a stream's producer. However many callers pass it
-- on, it names the PE where it began.
data RemoteException = RemoteException {remotePe :: Pe, remoteMessage :: String}
  deriving (Eq)

instance Show RemoteException where
  show (RemoteException pe message) = "PE " ++ show pe ++ ": " ++ message

instance Exception RemoteException

instance Binary RemoteException where
  put (RemoteException pe message) = put pe <> put message
  get = RemoteException <$> get <*> get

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

-- | Hands the action's failure to @report@. An exit is not a failure, and goes on to end the job.
reportingTo :: (RemoteException -> IO ()) -> IO () -> IO ()
reportingTo report = handle $ \exception -> case fromException exception of
  Just (exit :: ExitCode) -> throwIO exit
  Nothing -> describe exception >>= report

describe :: SomeException -> IO RemoteException
describe exception = maybe local pure (fromException exception)
  where
    local = do
      message <- try @SomeException (evaluate (force (displayException exception)))
      pe <- thisPe
      pure (RemoteException pe (fromRight "an exception whose message throws too" message))
