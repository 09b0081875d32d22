{-# LANGUAGE ExistentialQuantification #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Running closures on other PEs.
module MPSystem.Process
  ( Future,
    identity,
    spawn,
    spawnAt,
    spawnIO,
    spawnIOAt,
    forkAt,
    askAt,
    await,
    waitCatch,
    pollSTM,
    cancelAll,
    runOnEach,
    runAt,
    everywhere,
    awaitEnds,
    inSpan,
    serveProcesses,
    passingOnSuccess,
  )
where

import Control.Concurrent.Async (AsyncCancelled (..))
import Control.Concurrent.STM
import Control.Exception
import Control.Monad (forM_, unless, void, when)
import Data.Binary (Binary (..), getWord8, putWord8)
import Data.Binary.Get (getRemainingLazyByteString)
import Data.List (sortOn)
import Data.Maybe (isJust, isNothing)
import GHC.Exts (Any)
import MPSystem.Backend (JobError (..), Pe, mainPe)
import MPSystem.Closure
import MPSystem.Failure
import MPSystem.Node
import MPSystem.Observe
import MPSystem.Port
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Thread
import System.Exit (ExitCode (..), exitSuccess)

-- | The result of a process that may still be running. It stays on the PE that spawned it.
data Future a = Future {place :: Pe, identity :: Ref, outcome :: TVar (Maybe (Outcome a))}

data Outcome a = Returned a | Failed Failure | Cancelled

-- | The value is decoded when it is wanted, so this must be all of a message.
instance Sendable a => Binary (Outcome a) where
  put (Returned value) = putWord8 0 <> putValue value
  put (Failed failure) = putWord8 1 <> put failure
  put Cancelled = putWord8 2
  get = getWord8 >>= tagged
    where
      tagged 0 = Returned . decodeValue <$> getRemainingLazyByteString
      tagged 1 = Failed <$> get
      tagged _ = pure Cancelled

-- | A process is known by the port that gets its 'Outcome'.
data Order
  = forall a. Request Urgency Ref (Closure (Codec a)) (Closure (IO a))
  | Fork (Closure (IO ()))
  | Cancel Ref

data Urgency = InThread | AtOnce
  deriving (Enum)

instance Binary Order where
  put (Request urgency reply result action) =
    putWord8 (fromIntegral (fromEnum urgency)) <> put reply <> put result <> put action
  put (Fork action) = putWord8 2 <> put action
  put (Cancel reply) = putWord8 3 <> put reply
  get = getWord8 >>= tagged
    where
      tagged 2 = Fork <$> get
      tagged 3 = Cancel <$> get
      -- Only the codec knows the type of the result.
      tagged urgency = Request (toEnum (fromIntegral urgency)) <$> get <*> get @(Closure (Codec Any)) <*> get

orderPort :: Pe -> Port Order
orderPort = Port . wellKnownRef

serveProcesses :: IO ()
serveProcesses = thisPe >>= \pe -> listen (orderPort pe) obey
  where
    obey (Request InThread reply result action) =
      void $ forkNamed reply $ \unmask ->
        passingOnSuccess (answer (unclosure result) reply unmask (nameOf action) (unclosure action))
    obey (Request AtOnce reply result action) = answer (unclosure result) reply id Nothing (unclosure action)
    obey (Fork action) = void (forkProcess (passingOnSuccess (inSpan (nameOf action) (unclosure action))))
    obey (Cancel reply) = interrupt reply AsyncCancelled

-- | If it is cancelled just after it has answered, the second answer finds the port closed.
answer :: forall a. Codec a -> Ref -> (IO () -> IO ()) -> Maybe String -> IO a -> IO ()
answer Codec reply unmask name action =
  reportingTo (postAsIs port . Failed) . handle (\AsyncCancelled -> post port Cancelled) $
    unmask (inSpan name (action >>= post port . Returned))
  where
    port = Port reply :: Port (Outcome a)

inSpan :: Maybe String -> IO a -> IO a
inSpan = maybe id withSpan

-- | A worker that quits with 0 only leaves the job; ending it well is up to the main PE.
passingOnSuccess :: IO () -> IO ()
passingOnSuccess = handle $ \exit -> do
  pe <- thisPe
  if pe /= mainPe && exit == ExitSuccess then forkAt mainPe (static exitSuccess) else throwIO exit

order :: Pe -> Order -> IO ()
order pe what = do
  count <- peCount
  unless (mainPe <= pe && pe <= count) $
    throwIO (JobError ("there is no PE " ++ show pe ++ " in a job of " ++ show count))
  post (orderPort pe) what

-- | Evaluates a closure fully on the next PE. Each PE deals round-robin, starting after itself.
spawn :: Sendable a => Closure a -> IO (Future a)
spawn closure = nextPe >>= (`spawnAt` closure)

-- | Evaluates a closure fully on the given PE.
spawnAt :: Sendable a => Pe -> Closure a -> IO (Future a)
spawnAt pe closure = spawnIOAt pe (namedAfter closure (static pure `apply` closure))

-- | As 'spawn', for an action.
spawnIO :: Sendable a => Closure (IO a) -> IO (Future a)
spawnIO action = nextPe >>= (`spawnIOAt` action)

-- | As 'spawnAt', for an action.
spawnIOAt :: Sendable a => Pe -> Closure (IO a) -> IO (Future a)
spawnIOAt = request (const (pure ())) InThread

-- | As 'spawnIOAt', for a brief action that never waits. It gets no thread of its own, so it does
-- not queue behind the threads that compute there.
askAt :: Sendable a => Pe -> Closure (IO a) -> IO (Future a)
askAt = request (const (pure ())) AtOnce

request :: Sendable a => (Outcome a -> STM ()) -> Urgency -> Pe -> Closure (IO a) -> IO (Future a)
request onEnd urgency pe action = do
  result <- newTVarIO Nothing
  bracketOnError (openPortOnce (\end -> atomically (writeTVar result (Just end) >> onEnd end))) closePort $ \(Port reply) ->
    Future pe reply result <$ order pe (Request urgency reply codec action)

-- | Starts an action that nobody will wait for. An exception that escapes from it ends the job.
forkAt :: Pe -> Closure (IO ()) -> IO ()
forkAt pe = order pe . Fork

-- | Waits for the result, or throws the process's 'RemoteException'. Any number of threads may
-- wait, any number of times.
await :: Future a -> IO a
await future = waitCatch future >>= either throwIO evaluate

-- | As 'await', but returns the exception.
waitCatch :: Future a -> IO (Either SomeException a)
waitCatch future = awaitJob (pollSTM future >>= maybe retry pure)

-- | As 'MPSystem.Control.poll', in a transaction.
pollSTM :: Future a -> STM (Maybe (Either SomeException a))
pollSTM future = fmap resultOf <$> readTVar (outcome future)

resultOf :: Outcome a -> Either SomeException a
resultOf (Returned value) = Right value
resultOf (Failed (Failure cause)) = Left cause
resultOf Cancelled = Left (toException AsyncCancelled)

-- | Returns as 'awaitEnds' does.
cancelAll :: [Future a] -> IO ()
cancelAll futures = do
  forM_ futures $ \future -> do
    running <- isNothing <$> readTVarIO (outcome future)
    when running (order (place future) (Cancel (identity future)))
  awaitEnds futures

-- | Returns once they have all ended, or the job is ending and they may never say so. A handler
-- that frees something must wait in this way, or the program's own handlers would never run.
awaitEnds :: [Future a] -> IO ()
awaitEnds futures = do
  ending <- nodeEnding <$> theNode
  forM_ futures $ \future ->
    atomically ((check . isJust =<< readTVar (outcome future)) `orElse` void (readTMVar ending))

-- | Runs the actions side by side. If one fails or the caller is interrupted, the rest are cancelled.
runOnEach :: Sendable a => [(Pe, Closure (IO a))] -> IO [a]
runOnEach actions = mask $ \restore -> do
  here <- thisPe
  ends <- newTQueueIO
  let awaitAll futures = do
        forM_ futures (const (atomically (readTQueue ends) >>= either throwIO (const (pure ())) . resultOf))
        mapM await futures
      start started [] = restore (awaitAll (map snd (sortOn fst started))) `onException` undo started
      start started ((index, (pe, action)) : rest) = do
        future <- request (writeTQueue ends) InThread pe action `onException` undo started
        start ((index, future) : started) rest
      undo = uninterruptibleMask_ . cancelAll . map snd
  -- This PE comes last, since once it computes it sends nothing for a time slice.
  start [] (sortOn ((== here) . fst . snd) (zip [0 :: Int ..] actions))

-- | As 'runOnEach', for one.
runAt :: Sendable a => Pe -> Closure (IO a) -> IO a
runAt pe action = bracketOnError (spawnIOAt pe action) (uninterruptibleMask_ . cancelAll . pure) await

everywhere :: Sendable a => Closure (IO a) -> IO [a]
everywhere action = allPes >>= \pes -> runOnEach [(pe, action) | pe <- pes]
