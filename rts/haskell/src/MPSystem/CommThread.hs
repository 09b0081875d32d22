{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE MultiWayIf #-}
{-# LANGUAGE TupleSections #-}

-- | The one thread that owns the backend. Other threads leave letters in its outbox and wake it.
module MPSystem.CommThread (Outbox, newOutbox, enqueue, enqueueGreeting, awaitCollection, giveTurn, dismiss, runCommThread) where

import Control.Concurrent (MVar, newEmptyMVar, putMVar, takeMVar, yield)
import Control.Concurrent.STM (TVar, readTVarIO)
import Control.Exception (mask_)
import Control.Monad (join, unless, when)
import qualified Data.ByteString.Lazy as Lazy
import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef, writeIORef)
import qualified Data.List as List
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Sequence (Seq (..))
import qualified Data.Sequence as Seq
import GHC.Clock (getMonotonicTime)
import MPSystem.Backend
import MPSystem.Framing
import MPSystem.Roster

data Entry = Outgoing !Life [Frame] | Waiter (MVar ())

-- | The entries are newest first.
data State = Awake [Entry] | Asleep | Dismissed

data Outbox = Outbox
  { backend :: Backend,
    state :: IORef State,
    -- | A hint: some thread has called 'giveTurn' since the communication thread last looked.
    turnGiven :: IORef Bool
  }

newOutbox :: Backend -> IO Outbox
newOutbox its = Outbox its <$> newIORef (Awake []) <*> newIORef False

-- | Never waits. Channels and streams bound what they have in here.
enqueue :: Outbox -> Life -> Lazy.ByteString -> IO ()
enqueue outbox to letter = rouse outbox (Outgoing to (frames letter) :)

enqueueGreeting :: Outbox -> Life -> Lazy.ByteString -> IO ()
enqueueGreeting outbox to text = rouse outbox (Outgoing to [(helloOpcode, text)] :)

-- | Masked, because only the caller that finds the communication thread asleep wakes it.
rouse :: Outbox -> ([Entry] -> [Entry]) -> IO ()
rouse outbox add = mask_ (join (atomicModifyIORef' (state outbox) change))
  where
    change (Awake entries) = (Awake (add entries), pure ())
    change Asleep = (Awake (add []), wake (backend outbox))
    change Dismissed = (Dismissed, pure ())

-- | For a thread that is about to compute, which would keep the letters here for a whole time slice.
awaitCollection :: Outbox -> IO ()
awaitCollection outbox = readIORef (state outbox) >>= \now -> when (hasEntries now) $ do
  collected <- newEmptyMVar
  waiting <- atomicModifyIORef' (state outbox) $ \latest -> case latest of
    Awake entries@(_ : _) -> (Awake (Waiter collected : entries), True)
    _ -> (latest, False)
  when waiting (takeMVar collected)

hasEntries :: State -> Bool
hasEntries (Awake (_ : _)) = True
hasEntries _ = False

-- | For a thread that computes and wants letters handled promptly. While such calls keep coming, the
-- communication thread stays among the Haskell threads, where a turn costs next to nothing.
giveTurn :: Outbox -> IO ()
giveTurn outbox = do
  writeIORef (turnGiven outbox) True
  readIORef (state outbox) >>= \case
    Asleep -> rouse outbox id
    _ -> pure ()
  yield

-- | Makes 'runCommThread' return soon.
dismiss :: Outbox -> IO ()
dismiss outbox = mask_ $ do
  before <- atomicModifyIORef' (state outbox) (Dismissed,)
  sequence_ [putMVar waiter () | Awake entries <- [before], Waiter waiter <- entries]
  wake (backend outbox)

-- | Frames that found no room, or whose life has not begun. Each life has a queue, so that one slow
-- reader holds up no other.
type Unsent = Map Life (Seq Frame)

-- | Carries letters both ways until it is dismissed or the job ends. @deliver@ must not wait, and must keep
-- the roster up to date.
runCommThread :: Outbox -> TVar Roster -> (Arrival -> IO ()) -> IO ()
runCommThread outbox roster deliver = do
  notBefore <- newIORef 0
  -- mapM_ would make no tail call, and the stack would grow with every round.
  let nextRound unsent assemblies turns = collect outbox >>= maybe (pure ()) (carry unsent assemblies turns)

      carry unsent assemblies turns entries = do
        heard <- readTVarIO roster
        left <- sendAll (backend outbox) heard unsent entries
        arrivals <- receiveAll (backend outbox) deliver assemblies
        maybe (pure ()) (\(count, unfinished) -> nextRound left unfinished =<< pause count turns) arrivals

      -- Gives the number of turns left before the communication thread sleeps.
      pause count turns = do
        given <- readIORef (turnGiven outbox)
        when given (writeIORef (turnGiven outbox) False)
        if
            | given -> turnsBeforeSleep <$ yield
            | count > 0 -> pure turnsBeforeSleep
            | turns > 0 -> (\brief -> if brief then turns - 1 else 0) <$> letOthersRun notBefore
            | otherwise -> 0 <$ doze outbox
  nextRound mempty mempty 0

-- | 'Nothing' once the communication thread is dismissed.
collect :: Outbox -> IO (Maybe [Entry])
collect outbox = readIORef (state outbox) >>= \case
  Awake [] -> pure (Just [])
  _ -> atomicModifyIORef' (state outbox) $ \case
    Awake entries -> (Awake [], Just (reverse entries))
    Asleep -> (Awake [], Just [])
    Dismissed -> (Dismissed, Nothing)

sendAll :: Backend -> Roster -> Unsent -> [Entry] -> IO Unsent
sendAll _ _ older [] | Map.null older = pure older
sendAll to roster older entries = do
  left <- Map.traverseMaybeWithKey sendIfUp (List.foldl' add older entries)
  left <$ sequence_ [putMVar waiter () | Waiter waiter <- entries]
  where
    add unsent (Outgoing life more) = Map.insertWith (flip (<>)) life (Seq.fromList more) unsent
    add unsent (Waiter _) = unsent
    sendIfUp life queue
      | isUp roster life = sendQueue (lifePe life) queue
      | hasEnded roster life = pure Nothing
      | otherwise = pure (Just queue)
    sendQueue _ Empty = pure Nothing
    sendQueue pe queue@((code, bytes) :<| rest) = do
      accepted <- trySend to pe code bytes
      if accepted then sendQueue pe rest else pure (Just queue)

-- | Counts the messages, or gives 'Nothing' at a notice.
receiveAll :: Backend -> (Arrival -> IO ()) -> Assemblies -> IO (Maybe (Int, Assemblies))
receiveAll from deliver = go 0
  where
    -- Or a finished letter would stay in memory until the next long one.
    go count !assemblies = do
      next <- if count < arrivalsPerRound then probe from else pure Nothing
      case next of
        Nothing -> pure (Just (count, assemblies))
        Just envelope -> takeIn from envelope assemblies >>= \(arrival, unfinished) -> case arrival of
          Unfinished -> go (count + 1) unfinished
          Notice -> pure Nothing
          _ -> deliver arrival >> go (count + 1) unfinished

doze :: Outbox -> IO ()
doze outbox = do
  idle <- atomicModifyIORef' (state outbox) $ \now -> case now of
    Awake [] -> (Asleep, True)
    _ -> (now, False)
  when idle (sleep (backend outbox))

-- | So that a flood of arrivals cannot stop this PE from sending or computing.
arrivalsPerRound :: Int
arrivalsPerRound = 256

-- | Threads that a letter has readied often answer at once, or ready others that do. Sleeping
-- before they have run would hand them to another operating-system thread, which takes far longer.
turnsBeforeSleep :: Int
turnsBeforeSleep = 4

-- | Says whether the other threads were brief. Behind one that computes, the communication thread is better off
-- asleep, since GHC serves a returning foreign call ahead of the run queue. So after a long turn it
-- gives none for ten times as long.
letOthersRun :: IORef Double -> IO Bool
letOthersRun notBefore = do
  before <- getMonotonicTime
  due <- (<= before) <$> readIORef notBefore
  when due yield
  taken <- subtract before <$> getMonotonicTime
  let brief = taken < 200e-6
  unless brief (writeIORef notBefore (before + 10 * taken))
  pure (due && brief)
