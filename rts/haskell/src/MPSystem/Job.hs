-- | The life of a PE: start, check the others, serve, end.
module MPSystem.Job (runJob) where

import Control.Concurrent
import Control.Concurrent.STM (atomically, modifyTVar', readTMVar)
import Control.Exception
import Control.Monad (unless, void, when)
import Foreign (FunPtr, Ptr, peek, poke)
import Foreign.C (CInt (..))
import MPSystem.Backend
import MPSystem.CommThread
import MPSystem.Failure
import MPSystem.Framing (Arrival (..))
import MPSystem.Hello
import MPSystem.Node
import MPSystem.Port (deliver, tellOfLoss)
import MPSystem.Process
import MPSystem.Program
import MPSystem.Ref (freeAllRefs)
import MPSystem.Roster (note)
import MPSystem.Thread
import System.Exit (ExitCode (..), exitSuccess, exitWith)
import System.IO
import System.Mem.Weak (deRefWeak)
import System.Timeout (timeout)

-- | Wraps @main@: the action runs on the main PE while the others serve. Run without a launcher,
-- the program is a job of one PE.
--
-- The job ends when the action does, whatever else is still running. It also ends at an uncaught
-- exception (status 1), at Ctrl-C (130), or at 'exitWith' in a process on any PE. Then every PE
-- exits with the job's status: this function does not return.
--
-- In GHCi the job has one PE. It ends as an ordinary action does, and may be run again.
runJob :: IO () -> IO ()
runJob program = mask_ $ do
  interactive <- inGhci
  if interactive
    then runInGhci program
    else do
      status <- exitingAtOnce (takePart program) `catch` \(JobError cause) -> 1 <$ complain cause
      if status == 0 then exitSuccess else exitWith (ExitFailure status)

-- | On the local backend, since MPI cannot be started twice.
runInGhci :: IO () -> IO ()
runInGhci program = do
  (backend, node) <- joinJob (Just "local")
  serve node program `finally` (stopAllProcesses >> quit backend 0 >> leaveJob >> freeAllRefs)

takePart :: IO () -> IO Int
takePart program = do
  unless rtsSupportsBoundThreads (throwIO (JobError "link this program with -threaded"))
  (backend, node) <- joinJob Nothing
  bufferByLine
  let goesOn = if isRestarted node then pure True else checkBinaries backend (heed node)
  outcome <- try (goesOn >>= (`when` serve node program))
  -- Another PE's failure may yet abort the job, so the output goes first.
  flushed <- try (hIsOpen stdout >>= (`when` hFlush stdout))
  quit backend =<< either statusAfter (const (pure 0)) (outcome >> flushed)

isRestarted :: Node -> Bool
isRestarted node = incarnation (nodeLife node) > 0

heed :: Node -> News -> IO ()
heed node news = do
  atomically (modifyTVar' (nodeRoster node) (note news))
  tellOfLoss news
  if presence news == Up
    then when (nodePe node == mainPe) (welcome (nodeOutbox node) (subject news))
    else cancelOrphans (subject news)

-- | A job may be ended by force, and what a PE has printed must be out by then.
bufferByLine :: IO ()
bufferByLine = hIsOpen stdout >>= (`when` (hGetBuffering stdout >>= change))
  where
    change mode = when (mode == BlockBuffering Nothing) (hSetBuffering stdout LineBuffering)

-- | GHC's runtime gives up, as it does for lack of memory, by calling C's @exit@ with its own locks
-- held. The destructor of the table of static pointers then waits for one of them for ever.
exitingAtOnce :: IO a -> IO a
exitingAtOnce = bracket (peek runtimesExit <* poke runtimesExit exitAtOnce) (poke runtimesExit) . const

foreign import ccall "&exitFn" runtimesExit :: Ptr (FunPtr (CInt -> IO ()))
foreign import ccall "&_exit" exitAtOnce :: FunPtr (CInt -> IO ())

-- | Returns or throws when the job is to end. By then no other thread uses the backend.
serve :: Node -> IO () -> IO ()
serve node program = do
  serveProcesses
  handler <- (if isRestarted node then untilWelcomed else pure) arrive
  communicator <- launch node (runCommThread (nodeOutbox node) (nodeRoster node) handler)
  (`finally` (dismiss (nodeOutbox node) >> uninterruptibleMask_ (finished communicator))) $
    if nodePe node == mainPe then bracket (launch node program) cancel (const ending) else ending
  where
    arrive (Letter letter) = deliver letter
    arrive (Change news) = heed node news
    arrive _ = pure ()
    ending = atomically (readTMVar (nodeEnding node)) >>= mapM_ throwIO
    -- The program's handlers get to clean up, but cannot keep the job alive.
    cancel task = endJob node Nothing >> void (timeout cleanUpMicroseconds (kill task >> finished task))

cleanUpMicroseconds :: Int
cleanUpMicroseconds = 5000000

data Task = Task {kill :: IO (), finished :: IO ()}

-- | Starts a thread whose end, however it comes, ends the job.
launch :: Node -> IO () -> IO Task
launch node action = do
  done <- newEmptyMVar
  thread <- forkIOWithUnmask $ \unmask -> do
    endJob node . either Just (const Nothing) =<< try (unmask action)
    putMVar done ()
  -- A strong reference would stop GHC from telling the thread that it is deadlocked.
  weak <- mkWeakThreadId thread
  pure (Task (deRefWeak weak >>= mapM_ killThread) (readMVar done))

statusAfter :: SomeException -> IO Int
statusAfter exception
  | Just ExitSuccess <- fromException exception = pure 0
  -- GHC reads a negative code as death by that signal.
  | Just (ExitFailure code) <- fromException exception = pure (if code < 0 then 128 - code else code)
  | Just UserInterrupt <- fromException exception = pure 130
  | otherwise = describe exception >>= \(Failure cause) -> status <$ complain (show cause)
  where
    status = if fromException exception == Just HeapOverflow then 251 else 1
