{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Running closures on other PEs.
module MPSystem.Process
  ( Future,
    RemoteException (..),
    spawn,
    spawnAt,
    spawnIO,
    spawnIOAt,
    forkAt,
    await,
    outcomeOf,
    askAt,
    serveProcesses,
    forkProcess,
    stopProcess,
    reportingTo,
    describe,
  )
where

import Control.Concurrent
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad (unless, void)
import Data.Binary (Binary (..))
import Data.Either (fromRight)
import MPSystem.Backend
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Port
import MPSystem.Ref
import MPSystem.Sendable
import System.Exit (ExitCode (..), exitSuccess)

-- | The result of a process that may still be running. It stays on the PE that spawned it.
newtype Future a = Future (MVar (Either RemoteException a))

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

-- | Evaluates a closure fully on the next PE. Each PE deals round-robin, starting after itself.
spawn :: Sendable a => Closure a -> IO (Future a)
spawn closure = nextPe >>= (`spawnAt` closure)

-- | Evaluates a closure fully on the given PE.
spawnAt :: Sendable a => Pe -> Closure a -> IO (Future a)
spawnAt pe closure = spawnIOAt pe (static pure `apply` closure)

-- | As 'spawn', for an action.
spawnIO :: Sendable a => Closure (IO a) -> IO (Future a)
spawnIO action = nextPe >>= (`spawnIOAt` action)

-- | As 'spawnAt', for an action.
spawnIOAt :: Sendable a => Pe -> Closure (IO a) -> IO (Future a)
spawnIOAt = request . forkAt

-- | As 'spawnIOAt', for a brief action that never waits. It gets no thread of its own, so it does
-- not queue behind the threads that compute there.
askAt :: Sendable a => Pe -> Closure (IO a) -> IO (Future a)
askAt = request . post . actionPort

request :: forall a. Sendable a => (Closure (IO ()) -> IO ()) -> Closure (IO a) -> IO (Future a)
request dispatch action = do
  result <- newEmptyMVar
  bracketOnError (openPortOnce (putMVar result)) closePort $ \(Port reply) ->
    dispatch (static answer `apply` codec @a <@> reply `apply` action)
  pure (Future result)

answer :: forall a. Codec a -> Ref -> IO a -> IO ()
answer Codec reply action = reportingTo (post port . Left) (action >>= post port . Right)
  where
    port = Port reply :: Port (Either RemoteException a)

-- | Waits for the result, or throws the process's 'RemoteException'. Any number of threads may
-- wait, any number of times.
await :: Future a -> IO a
await future = outcomeOf future >>= either throwIO pure

outcomeOf :: Future a -> IO (Either RemoteException a)
outcomeOf (Future result) = readMVar result

-- | Starts an action that nobody will wait for. An exception that escapes from it ends the job.
forkAt :: Pe -> Closure (IO ()) -> IO ()
forkAt pe action = do
  count <- peCount
  unless (mainPe <= pe && pe <= count) $
    throwIO (JobError ("there is no PE " ++ show pe ++ " in a job of " ++ show count))
  post (actionPort pe) (static (void . forkProcess) `apply` action)

-- | Runs what it is sent, in the way of any port's handler.
actionPort :: Pe -> Port (Closure (IO ()))
actionPort = Port . wellKnownRef

serveProcesses :: IO ()
serveProcesses = thisPe >>= \pe -> listen (actionPort pe) unclosure

-- | Starts a thread whose uncaught exception ends the job, unless 'stopProcess' threw it.
forkProcess :: IO () -> IO ThreadId
forkProcess action = mask_ (forkIOWithUnmask (\unmask -> unmask action `catch` end))
  where
    end exception = do
      self <- myThreadId
      unless (fromException exception == Just (Stopped self)) (endWith exception)
    endWith exception = do
      pe <- thisPe
      -- A worker that quits with 0 only leaves the job; ending it well is up to the main PE.
      if pe /= mainPe && fromException exception == Just ExitSuccess
        then forkAt mainPe (static exitSuccess)
        else endJob (Just exception)

-- | Never waits.
stopProcess :: ThreadId -> IO ()
stopProcess thread = void (forkIO (throwTo thread (Stopped thread)))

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
