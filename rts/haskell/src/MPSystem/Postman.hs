-- | The one thread that owns the backend. Other threads leave letters in its outbox and wake it.
module MPSystem.Postman (Outbox, newOutbox, enqueue, dismiss, runPostman) where

import Control.Concurrent (yield)
import Control.Exception (mask_)
import Control.Monad (join, unless, when)
import Data.ByteString (ByteString)
import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef, writeIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Sequence (Seq (..))
import qualified Data.Sequence as Seq
import GHC.Clock (getMonotonicTime)
import MPSystem.Backend

-- | Unsent letters, in a queue for each PE so that one slow reader holds up no other.
type Letters = IntMap (Seq ByteString)

data State = Awake !Letters | Asleep | Dismissed

data Outbox = Outbox Backend (IORef State)

newOutbox :: Backend -> IO Outbox
newOutbox backend = Outbox backend <$> newIORef (Awake mempty)

-- | Never waits. Channels and streams bound what they have in here. Masked, because only the
-- caller that finds the postman asleep wakes it.
enqueue :: Outbox -> Pe -> ByteString -> IO ()
enqueue (Outbox backend state) to letter = mask_ (join (atomicModifyIORef' state add))
  where
    add (Awake letters) = (Awake (letters `followedBy` new), pure ())
    add Asleep = (Awake new, wake backend)
    add Dismissed = (Dismissed, pure ())
    new = IntMap.singleton to (Seq.singleton letter)

-- | Makes 'runPostman' return soon.
dismiss :: Outbox -> IO ()
dismiss (Outbox backend state) =
  mask_ (atomicModifyIORef' state (const (Dismissed, ())) >> wake backend)

-- | Carries letters both ways until it is dismissed or the job ends. @deliver@ must not wait.
runPostman :: Outbox -> (ByteString -> IO ()) -> IO ()
runPostman outbox deliver = newIORef 0 >>= goRound outbox deliver . giveTurn

goRound :: Outbox -> (ByteString -> IO ()) -> IO Bool -> IO ()
goRound (Outbox backend state) deliver letOthersRun = nextRound mempty 0
  where
    nextRound refused turns =
      atomicModifyIORef' state collect >>= mapM_ (carry turns . followedBy refused)

    carry turns letters = do
      refused <- IntMap.traverseMaybeWithKey sendQueue letters
      receive 0 >>= mapM_ (\count -> nextRound refused =<< pause count turns)

    sendQueue _ Empty = pure Nothing
    sendQueue to queue@(letter :<| rest) = do
      accepted <- trySend backend to letterOpcode letter
      if accepted then sendQueue to rest else pure (Just queue)

    -- Counts the letters delivered, or gives Nothing at a notice.
    receive count = do
      next <- if count < arrivalsPerRound then poll backend else pure Nothing
      case next of
        Nothing -> pure (Just count)
        Just message
          | opcode message == noticeOpcode -> pure Nothing
          | otherwise -> deliver (payload message) >> receive (count + 1)

    -- Gives the number of turns left before the postman sleeps.
    pause count turns
      | count > 0 = pure turnsBeforeSleep
      | turns > 0 = (\brief -> if brief then turns - 1 else 0) <$> letOthersRun
      | otherwise = 0 <$ doze

    doze = do
      idle <- atomicModifyIORef' state fallAsleep
      when idle (sleep backend)

-- | So that a flood of arrivals cannot stop this PE from sending or computing.
arrivalsPerRound :: Int
arrivalsPerRound = 256

-- | Threads that a letter has readied often answer at once, or ready others that do. Sleeping
-- before they have run would hand them to another operating-system thread, which takes far longer.
turnsBeforeSleep :: Int
turnsBeforeSleep = 4

-- | Lets the other threads run, and says whether they were brief. Behind one that computes, the
-- postman is better off asleep, since GHC serves a returning foreign call ahead of the run queue.
-- So after a long turn it gives none for ten times as long.
giveTurn :: IORef Double -> IO Bool
giveTurn notBefore = do
  before <- getMonotonicTime
  due <- (<= before) <$> readIORef notBefore
  when due yield
  taken <- subtract before <$> getMonotonicTime
  let brief = taken < 200e-6
  unless brief (writeIORef notBefore (before + 10 * taken))
  pure (due && brief)

followedBy :: Letters -> Letters -> Letters
followedBy = IntMap.unionWith (<>)

collect :: State -> (State, Maybe Letters)
collect (Awake letters) = (Awake mempty, Just letters)
collect Asleep = (Awake mempty, Just mempty)
collect Dismissed = (Dismissed, Nothing)

fallAsleep :: State -> (State, Bool)
fallAsleep (Awake letters) | IntMap.null letters = (Asleep, True)
fallAsleep other = (other, False)
