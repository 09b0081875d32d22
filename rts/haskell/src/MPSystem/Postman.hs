-- | The one thread that owns the backend. Other threads leave letters in its outbox and wake it.
module MPSystem.Postman (Outbox, newOutbox, enqueue, dismiss, runPostman) where

import Control.Concurrent (yield)
import Control.Monad (join, when)
import Data.ByteString (ByteString)
import Data.IORef (IORef, atomicModifyIORef', newIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Sequence (Seq (..))
import qualified Data.Sequence as Seq
import MPSystem.Backend

-- | Unsent letters, in a queue for each PE so that one slow reader holds up no other.
type Letters = IntMap (Seq ByteString)

data State = Awake !Letters | Asleep | Dismissed

data Outbox = Outbox Backend (IORef State)

letterOpcode :: Opcode
letterOpcode = 1

newOutbox :: Backend -> IO Outbox
newOutbox backend = Outbox backend <$> newIORef (Awake mempty)

-- | Never waits. Channels and streams bound what they have in here.
enqueue :: Outbox -> Pe -> ByteString -> IO ()
enqueue (Outbox backend state) to letter = join (atomicModifyIORef' state add)
  where
    add (Awake letters) = (Awake (letters `followedBy` new), pure ())
    add Asleep = (Awake new, wake backend)
    add Dismissed = (Dismissed, pure ())
    new = IntMap.singleton to (Seq.singleton letter)

-- | Makes 'runPostman' return soon.
dismiss :: Outbox -> IO ()
dismiss (Outbox backend state) = atomicModifyIORef' state (const (Dismissed, ())) >> wake backend

-- | Carries letters both ways until it is dismissed or the job ends. @deliver@ must not wait.
runPostman :: Outbox -> (ByteString -> IO ()) -> IO ()
runPostman (Outbox backend state) deliver = nextRound mempty
  where
    nextRound refused = atomicModifyIORef' state collect >>= mapM_ (carry . followedBy refused)

    carry letters = do
      refused <- IntMap.traverseMaybeWithKey sendQueue letters
      receive refused 0

    sendQueue _ Empty = pure Nothing
    sendQueue to queue@(letter :<| rest) = do
      accepted <- trySend backend to letterOpcode letter
      if accepted then sendQueue to rest else pure (Just queue)

    receive refused count = do
      next <- if count < arrivalsPerRound then poll backend else pure Nothing
      case next of
        Just message
          | opcode message == noticeOpcode -> pure ()
          | otherwise -> deliver (payload message) >> receive refused (count + 1)
        -- The threads that were just readied often answer at once. Letting them run before we
        -- sleep keeps the whole exchange on one operating-system thread.
        Nothing -> (if count > 0 then yield else doze) >> nextRound refused

    doze = do
      idle <- atomicModifyIORef' state fallAsleep
      when idle (sleep backend)

-- | So that a flood of arrivals cannot stop this PE from sending or computing.
arrivalsPerRound :: Int
arrivalsPerRound = 256

followedBy :: Letters -> Letters -> Letters
followedBy = IntMap.unionWith (<>)

collect :: State -> (State, Maybe Letters)
collect (Awake letters) = (Awake mempty, Just letters)
collect Asleep = (Awake mempty, Just mempty)
collect Dismissed = (Dismissed, Nothing)

fallAsleep :: State -> (State, Bool)
fallAsleep (Awake letters) | IntMap.null letters = (Asleep, True)
fallAsleep other = (other, False)
