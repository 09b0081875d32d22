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
import MPSystem.Node
import MPSystem.Port
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Thread
import System.Exit (ExitCode (..), exitSuccess)

-- | The result of a process that may still be running. It stays on the PE that spawned it.
data Future a = Future {place :: Pe, identity :: Ref, outcome :: TVar (Maybe (Outcome a))}

data Outcome a = Returned a | Failed RemoteException | Cancelled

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
        passingOnSuccess (answer (unclosure result) reply unmask (unclosure action))
    obey (Request AtOnce reply result action) = answer (unclosure result) reply id (unclosure action)
    obey (Fork action) = void (forkProcess (passingOnSuccess (unclosure action)))
    obey (Cancel reply) = interrupt reply AsyncCancelled

-- | If it is cancelled just after it has answered, the second answer finds the port closed.
answer :: forall a. Codec a -> Ref -> (IO () -> IO ()) -> IO a -> IO ()
answer Codec reply unmask action =
  reportingTo (post port . Failed) . handle (\AsyncCancelled -> post port Cancelled) $
    unmask (action >>= post port . Returned)
  where
    port = Port reply :: Port (Outcome a)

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
spawnAt pe closure = spawnIOAt pe (static pure `apply` closure)

-- | As 'spawn', for an action.
spawnIO :: Sendable a => Closure (IO a) -> IO (Future a)
spawnIO action = nextPe >>= (`spawnIOAt` action)

-- | As 'spawnAt', for an action.
spawnIOAt :: Sendable a => Pe -> Closure (IO a) -> IO (Future a)
spawnIOAt = request InThread

-- | As 'spawnIOAt', for a brief action that never waits. It gets no thread of its own, so it does
-- not queue behind the threads that compute there.
askAt :: Sendable a => Pe -> Closure (IO a) -> IO (Future a)
askAt = request AtOnce

request :: Sendable a => Urgency -> Pe -> Closure (IO a) -> IO (Future a)
request urgency pe action = do
  result <- newTVarIO Nothing
  bracketOnError (openPortOnce (atomically . writeTVar result . Just)) closePort $ \(Port reply) ->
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
pollSTM future = fmap result <$> readTVar (outcome future)
  where
    result (Returned value) = Right value
    result (Failed failure) = Left (toException failure)
    result Cancelled = Left (toException AsyncCancelled)

-- | Returns once they have all ended, or the job is ending and they may never say so.
cancelAll :: [Future a] -> IO ()
cancelAll futures = do
  ending <- nodeEnding <$> theNode
  forM_ futures $ \future -> do
    running <- isNothing <$> readTVarIO (outcome future)
    when running (order (place future) (Cancel (identity future)))
  forM_ futures $ \future ->
    atomically ((check . isJust =<< readTVar (outcome future)) `orElse` void (readTMVar ending))

-- | Runs the actions side by side. If one fails or the caller is interrupted, the rest are cancelled.
runOnEach :: Sendable a => [(Pe, Closure (IO a))] -> IO [a]
runOnEach actions = mask $ \restore -> do
  here <- thisPe
  let start started [] = restore (awaitAll (map snd (sortOn fst started))) `onException` undo started
      start started ((index, (pe, action)) : rest) = do
        future <- spawnIOAt pe action `onException` undo started
        start ((index, future) : started) rest
      undo = cancelAll . map snd
  -- This PE comes last, since once it computes it sends nothing for a time slice.
  start [] (sortOn ((== here) . fst . snd) (zip [0 :: Int ..] actions))
  where
    awaitAll futures = do
      atomically $ do
        results <- mapM pollSTM futures
        sequence_ [throwSTM failure | Just (Left failure) <- results]
        check (all isJust results)
      mapM await futures
