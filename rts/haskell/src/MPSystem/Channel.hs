{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Bounded queues that any PE can use. A queue stays on the PE that made it, which runs every
-- operation, so both ends can be copied and moved at any time.
module MPSystem.Channel
  (Sender, Receiver, ChannelClosed (..), newChannel, send, receive, receiveWithin, close, abandon, dropRequest)
where

import Control.Applicative (optional, (<|>))
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception (Exception, evaluate, fromException, mask_, onException, throwIO)
import Control.Monad (forM_, unless, void, when, (<=<))
import Data.Binary (Binary)
import Data.ByteString.Lazy (ByteString)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Typeable (Typeable)
import MPSystem.Backend (JobError (..), Life, Pe)
import MPSystem.Closure
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Roster
import MPSystem.Sendable
import System.IO.Unsafe (unsafePerformIO)
import System.Timeout (timeout)

-- | The end of a channel that takes values in.
newtype Sender a = Sender Ref
  deriving (Binary)

-- | The end of a channel that gives values out.
newtype Receiver a = Receiver Ref
  deriving (Binary)

type role Sender nominal
type role Receiver nominal

instance Typeable a => Encodable (Sender a) where definitions = defineHandle

instance Sendable a => Sendable (Sender a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Typeable a => Encodable (Receiver a) where definitions = defineHandle

instance Sendable a => Sendable (Receiver a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | Thrown by 'send' after 'close'.
data ChannelClosed = ChannelClosed
  deriving (Eq)

instance Show ChannelClosed where
  show ChannelClosed = "send on a closed channel"

instance Exception ChannelClosed

-- | Makes a channel that holds at most the given number of values. It lives on this PE until it
-- has been closed and read to its end.
newChannel :: Int -> IO (Sender a, Receiver a)
newChannel capacity = do
  when (capacity < 1) $
    throwIO (JobError ("a channel's capacity must be at least 1, not " ++ show capacity))
  here <- thisLife
  past <- latestLoss <$> theRoster
  ref <- newRef =<< Queue <$> newTBQueueIO (fromIntegral capacity) <*> newTVarIO False <*> newTVarIO (Map.singleton here past)
  pure (Sender ref, Receiver ref)

-- | Evaluates the value fully, waits for room, and returns once the value is in the channel.
-- If it is interrupted, the value has either gone in already or never will.
send :: Sendable a => Sender a -> a -> IO ()
send (Sender ref) value = do
  bytes <- evaluate (force (encodeValue value))
  caller <- thisCaller
  accepted <- atHome runIn ref (static push <@> caller <@> ref <@> bytes)
  unless accepted (throwIO ChannelClosed)

-- | Waits for the oldest value; each goes to one caller. Gives 'Nothing' once the channel is
-- closed and empty.
--
-- As with 'Control.Concurrent.takeMVar', an asynchronous exception that comes just as it returns
-- loses the value, unless the caller masks. So use 'receiveWithin' rather than 'timeout'.
receive :: Sendable a => Receiver a -> IO (Maybe a)
receive (Receiver ref) = mask_ $ do
  here <- thisLife
  fmap decodeValue <$> if lifeOf ref == here then popHere ref else popThere ref

-- | As 'receive', but gives 'Nothing' after the given number of microseconds, which count as for
-- 'timeout', though with 0 it still looks. It loses nothing: a value already on its way goes to this PE's next call.
receiveWithin :: Sendable a => Int -> Receiver a -> IO (Maybe (Maybe a))
-- With 0, 'timeout' would not even look.
receiveWithin limit = mask_ . timeout (if limit == 0 then 1 else limit) . receive

-- | Ends the channel for every sender. Values already in it can still be received.
close :: Sender a -> IO ()
close (Sender ref) = atHome (\life -> await <=< askIn life) ref (static shut <@> ref)

-- | On its own PE: closes and frees a channel that nobody will read again.
abandon :: Receiver a -> IO ()
abandon (Receiver ref) = shut ref >> freeRef ref

-- | For a PE that will not read it again: forgets the request that an interrupted 'receive' has left.
dropRequest :: Receiver a -> IO ()
dropRequest (Receiver ref) = endTurn ref Nothing

atHome :: (Life -> Closure (IO a) -> IO a) -> Ref -> Closure (IO a) -> IO a
atHome runThere ref action = do
  here <- thisLife
  if lifeOf ref == here then unclosure action else runThere (lifeOf ref) action

-- | Names this PE's present life.
thisCaller :: IO Ref
thisCaller = wellKnownRef <$> thisLife

-- | What 'receive' should return, or 'Nothing' if it must wait.
type Answer = Maybe (Maybe ByteString)

-- | As 'latestLoss' gives it.
type Loss = (Int, Pe)

popHere :: Ref -> IO (Maybe ByteString)
popHere ref = tryPop ref >>= maybe (waitForAnswer ref ref >>= mapM_ (throwLoss ref ref) >> popHere ref) pure

-- | The long wait takes nothing, not even the news of a loss, so a PE that gives it up deprives no other.
-- A 'Pop' has the loss that ended the wait before it, which is thrown only if there is still no answer.
data Request = Pop (Maybe Loss) (Future Answer) | Wait (Future (Maybe Loss))

-- | A PE has at most one request out to a channel, and its threads take turns with it. One that is
-- interrupted leaves the request to the next. Call it masked.
popThere :: Ref -> IO (Maybe ByteString)
popThere ref = takeTurn ref >>= maybe (pop Nothing) resume
  where
    pop loss = resume . Pop loss =<< askIn (lifeOf ref) (static tryPop <@> ref)
    wait = do
      caller <- thisCaller
      resume . Wait =<< spawnIn (lifeOf ref) (static waitForAnswer <@> caller <@> ref)
    giveUp loss@(_, pe) = do
      caller <- thisCaller
      _ <- askIn (lifeOf ref) (static markTold <@> caller <@> ref <@> loss)
      failTurn ref (Just (PeLost pe)) >> throwIO (PeLost pe)
    resume request = case request of
      Pop loss future -> finish future >>= maybe (maybe wait giveUp loss) (<$ endTurn ref Nothing)
      Wait future -> finish future >>= pop
      where
        finish :: Future a -> IO a
        finish future = do
          result <- waitCatch future `onException` endTurn ref (Just request)
          either (\failure -> failTurn ref (fromException failure) >> throwIO failure) pure result

-- | Those who wait for a turn that is taken get the loss that ends it, if one does.
data Turn = Taken (TMVar PeLost) | Abandoned Request

turns :: TVar (Map Ref Turn)
turns = unsafePerformIO (newTVarIO mempty)
{-# NOINLINE turns #-}

takeTurn :: Ref -> IO (Maybe Request)
takeTurn ref = atomically claim >>= either waitBehind pure
  where
    current = Map.lookup ref <$> readTVar turns
    claim = current >>= \case
      Just (Taken loss) -> pure (Left loss)
      Just (Abandoned request) -> Right (Just request) <$ occupy
      Nothing -> Right Nothing <$ occupy
    occupy = newEmptyTMVar >>= modifyTVar' turns . Map.insert ref . Taken
    waitBehind loss = atomically ((throwSTM =<< readTMVar loss) <|> (check . isOver loss =<< current)) >> takeTurn ref
    isOver loss (Just (Taken other)) = other /= loss
    isOver _ _ = True

endTurn :: Ref -> Maybe Request -> IO ()
endTurn ref request = atomically (modifyTVar' turns (Map.alter (const (Abandoned <$> request)) ref))

failTurn :: Ref -> Maybe PeLost -> IO ()
failTurn ref cause = atomically $ do
  turn <- stateTVar turns (\all' -> (Map.lookup ref all', Map.delete ref all'))
  forM_ [loss | Just (Taken loss) <- [turn]] (forM_ cause . putTMVar)

-- The rest runs on the channel's own PE.

data Queue = Queue
  { values :: TBQueue ByteString,
    closed :: TVar Bool,
    -- | The last loss that each life has been told of. The channel's own is there from the start.
    reported :: TVar (Map Life (Maybe Loss))
  }

-- | A queue that is gone was closed and empty; @ifGone@ is the result for that.
withQueue :: Ref -> a -> (Queue -> STM a) -> IO a
withQueue ref ifGone operation = lookupRef ref >>= maybe (pure ifGone) (atomically . operation)

-- | As 'withQueue', for an operation that may wait. Any lost PE may have been the one that it waits
-- for, so each PE that uses the channel is told of each loss. One that has never had to wait is
-- told only of those that no other has been.
waitOnQueue :: Life -> Ref -> a -> (Queue -> STM a) -> IO (Either Loss a)
waitOnQueue caller ref ifGone operation = lookupRef ref >>= maybe (pure (Right ifGone)) attempt
  where
    attempt queue = atomically (optional (operation queue)) >>= maybe (wait queue) (pure . Right)
    wait queue = do
      roster <- nodeRoster <$> theNode
      known <- atomically $ do
        told <- readTVar (reported queue)
        now <- readTVar roster
        let loss = Map.findWithDefault (maximum told) caller told
        loss <$ (writeTVar (reported queue) $! Map.insert caller loss (Map.filterWithKey (\life _ -> not (hasEnded now life)) told))
      let newLoss = readTVar roster >>= \now -> case latestLoss now of
            Just loss | Just loss /= known, not (hasEnded now caller) -> pure loss
            _ -> retry
      atomically (Right <$> operation queue <|> Left <$> newLoss)

markTold :: Ref -> Ref -> Loss -> IO ()
markTold caller ref loss = withQueue ref () $ \queue -> modifyTVar' (reported queue) (Map.insertWith max (lifeOf caller) (Just loss))

throwLoss :: Ref -> Ref -> Loss -> IO a
throwLoss caller ref loss@(_, pe) = markTold caller ref loss >> throwIO (PeLost pe)

push :: Ref -> Ref -> ByteString -> IO Bool
push caller ref bytes = waitOnQueue (lifeOf caller) ref False put >>= either (throwLoss caller ref) pure
  where
    put queue = False <$ whenClosed queue <|> True <$ writeTBQueue (values queue) bytes

tryPop :: Ref -> IO Answer
tryPop ref = do
  answer <- withQueue ref (Just Nothing) $ \queue ->
    optional (Just <$> readTBQueue (values queue) <|> Nothing <$ whenClosed queue)
  answer <$ when (answer == Just Nothing) (freeRef ref)

waitForAnswer :: Ref -> Ref -> IO (Maybe Loss)
waitForAnswer caller ref = either Just (const Nothing) <$> waitOnQueue (lifeOf caller) ref () answered
  where
    answered queue = void (peekTBQueue (values queue)) <|> whenClosed queue

shut :: Ref -> IO ()
shut ref = withQueue ref () $ \queue -> writeTVar (closed queue) True

whenClosed :: Queue -> STM ()
whenClosed queue = readTVar (closed queue) >>= check
