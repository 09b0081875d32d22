{-# LANGUAGE ExistentialQuantification #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TupleSections #-}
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
    spawnIn,
    askIn,
    await,
    waitCatch,
    pollSTM,
    cancelAll,
    runOnEach,
    runAt,
    runIn,
    tryIn,
    fateOf,
    everywhereUp,
    awaitEnds,
    inSpan,
    serveProcesses,
    passingOnSuccess,
  )
where

import Control.Concurrent.Async (AsyncCancelled (..))
import Control.Concurrent.STM
import Control.Exception
import Control.Monad (forM, forM_, unless, void, when)
import Data.Binary (Binary (..), getWord8, putWord8)
import Data.Binary.Get (getRemainingLazyByteString)
import Data.List (sortOn)
import Data.Maybe (isJust, isNothing)
import GHC.Exts (Any)
import MPSystem.Backend (JobError (..), Life (..), Pe, mainPe)
import MPSystem.Closure
import MPSystem.Failure
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Observe
import MPSystem.Port
import MPSystem.Ref
import MPSystem.Roster
import MPSystem.Sendable
import MPSystem.Thread
import System.Exit (ExitCode (..), exitSuccess)

-- | The result of a process that may still be running. It stays on the PE that spawned it.
data Future a = Future {place :: Life, identity :: Ref, outcome :: TVar (Maybe (Outcome a))}

data Outcome a = Returned a | Failed Failure | Cancelled | Lost Pe Cause

-- | The value is decoded when it is wanted, so this must be all of a message.
instance Sendable a => Binary (Outcome a) where
  put (Returned value) = putWord8 0 <> putValue value
  put (Failed failure) = putWord8 1 <> put failure
  put _ = putWord8 2 -- a loss does not travel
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

orderPort :: Life -> Port Order
orderPort = Port . wellKnownRef

serveProcesses :: IO ()
serveProcesses = theNode >>= \node -> listen (orderPort (nodeLife node)) obey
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

order :: Life -> Order -> IO ()
order = post . orderPort

-- | The life that gets what is asked of this PE now.
lifeAt :: Pe -> IO Life
lifeAt pe = do
  count <- peCount
  unless (mainPe <= pe && pe <= count) $
    throwIO (JobError ("there is no PE " ++ show pe ++ " in a job of " ++ show count))
  (`comingLife` pe) <$> theRoster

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
spawnIOAt pe action = lifeAt pe >>= (`spawnIn` action)

spawnIn :: Sendable a => Life -> Closure (IO a) -> IO (Future a)
spawnIn = request (const (pure ())) InThread

-- | As 'spawnIn', for a brief action that never waits. It gets no thread of its own, so it does
-- not queue behind the threads that compute there.
askIn :: Sendable a => Life -> Closure (IO a) -> IO (Future a)
askIn = request (const (pure ())) AtOnce

request :: Sendable a => (Outcome a -> STM ()) -> Urgency -> Life -> Closure (IO a) -> IO (Future a)
request onEnd urgency life action = do
  result <- newTVarIO Nothing
  let finish end = atomically (writeTVar result (Just end) >> onEnd end)
  bracketOnError (Port <$> freshRef) closePort $ \port@(Port reply) -> do
    listenFor life (finish . Lost (lifePe life)) port (\end -> closePort port >> finish end)
    Future life reply result <$ order life (Request urgency reply codec action)

-- | Starts an action that nobody will wait for. An exception that escapes from it ends the job.
forkAt :: Pe -> Closure (IO ()) -> IO ()
forkAt pe action = lifeAt pe >>= (`order` Fork action)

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
resultOf (Lost pe _) = Left (toException (PeLost pe))

-- | Waits for its end, and tells the loss of its own life from anything that it threw.
fateOf :: Future a -> STM (Either Cause (Either SomeException a))
fateOf future = readTVar (outcome future) >>= maybe retry (pure . fate)
  where
    fate (Lost _ cause) = Left cause
    fate end = Right (resultOf end)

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
runOnEach actions = runInEach resultOf =<< mapM (\(pe, action) -> (,action) <$> lifeAt pe) actions

-- | On every PE that is up. One that is lost meanwhile is passed over.
everywhereUp :: Closure (IO ()) -> IO ()
everywhereUp action = void . runInEach unlessLost . map (,action) =<< upLives
  where
    unlessLost (Lost _ _) = Right ()
    unlessLost end = resultOf end

runInEach :: Sendable a => (Outcome a -> Either SomeException a) -> [(Life, Closure (IO a))] -> IO [a]
runInEach judge actions = mask $ \restore -> do
  here <- thisLife
  ends <- newTQueueIO
  let awaitAll started = do
        results <- forM started (const (atomically (readTQueue ends) >>= traverse (either throwIO pure . judge)))
        mapM (evaluate . snd) (sortOn fst results)
      start started [] = restore (awaitAll started) `onException` undo started
      start started ((index, (life, action)) : rest) = do
        future <- request (writeTQueue ends . (,) index) InThread life action `onException` undo started
        start (future : started) rest
      undo = uninterruptibleMask_ . cancelAll
  -- This PE comes last, since once it computes it sends nothing for a time slice.
  start [] (sortOn ((== here) . fst . snd) (zip [0 :: Int ..] actions))

-- | As 'runOnEach', for one.
runAt :: Sendable a => Pe -> Closure (IO a) -> IO a
runAt pe action = lifeAt pe >>= (`runIn` action)

runIn :: Sendable a => Life -> Closure (IO a) -> IO a
runIn = watching await

-- | As 'runIn', but gives its 'fateOf'.
tryIn :: Sendable a => Life -> Closure (IO a) -> IO (Either Cause (Either SomeException a))
tryIn = watching (awaitJob . fateOf)

watching :: Sendable a => (Future a -> IO b) -> Life -> Closure (IO a) -> IO b
watching wait life action = bracketOnError (spawnIn life action) (uninterruptibleMask_ . cancelAll . pure) wait
