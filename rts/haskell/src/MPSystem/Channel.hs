{-# LANGUAGE GeneralizedNewtypeDeriving #-}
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
import Control.Exception (Exception, evaluate, mask_, onException, throwIO)
import Control.Monad (forM, unless, void, when)
import Data.Binary (Binary)
import Data.ByteString.Lazy (ByteString)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Typeable (Typeable)
import MPSystem.Backend (JobError (..), Pe)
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
  past <- latestLoss <$> theRoster
  ref <- newRef =<< Queue <$> newTBQueueIO (fromIntegral capacity) <*> newTVarIO False <*> newTVarIO past
  pure (Sender ref, Receiver ref)

-- | Evaluates the value fully, waits for room, and returns once the value is in the channel.
-- If it is interrupted on a channel of another PE, the value may still go in, even after later ones.
send :: Sendable a => Sender a -> a -> IO ()
send (Sender ref) value = do
  bytes <- evaluate (force (encodeValue value))
  accepted <- atHome ref (static push <@> ref <@> bytes)
  unless accepted (throwIO ChannelClosed)

-- | Waits for the oldest value; each goes to one caller. Gives 'Nothing' once the channel is
-- closed and empty.
--
-- As with 'Control.Concurrent.takeMVar', an asynchronous exception that comes just as it returns
-- loses the value, unless the caller masks. So use 'receiveWithin' rather than 'timeout'.
receive :: Sendable a => Receiver a -> IO (Maybe a)
receive (Receiver ref) = mask_ $ do
  here <- nodeLife <$> theNode
  fmap decodeValue <$> if lifeOf ref == here then popHere ref else popThere ref

-- | As 'receive', but gives 'Nothing' after the given number of microseconds, which count as for
-- 'timeout', though with 0 it still looks. It loses nothing: a value already on its way goes to this PE's next call.
receiveWithin :: Sendable a => Int -> Receiver a -> IO (Maybe (Maybe a))
-- With 0, 'timeout' would not even look.
receiveWithin limit = mask_ . timeout (if limit == 0 then 1 else limit) . receive

-- | Ends the channel for every sender. Values already in it can still be received.
close :: Sender a -> IO ()
close (Sender ref) = atHome ref (static shut <@> ref)

-- | On its own PE: closes and frees a channel that nobody will read again.
abandon :: Receiver a -> IO ()
abandon (Receiver ref) = shut ref >> freeRef ref

-- | For a PE that will not read it again: forgets the request that an interrupted 'receive' has left.
dropRequest :: Receiver a -> IO ()
dropRequest (Receiver ref) = endTurn ref Nothing

atHome :: Sendable a => Ref -> Closure (IO a) -> IO a
atHome ref action = do
  here <- nodeLife <$> theNode
  if lifeOf ref == here then unclosure action else await =<< spawnIn (lifeOf ref) action

-- | What 'receive' should return, or 'Nothing' if it must wait.
type Answer = Maybe (Maybe ByteString)

popHere :: Ref -> IO (Maybe ByteString)
popHere ref = tryPop ref >>= maybe (waitForAnswer ref >> popHere ref) pure

-- | The long wait takes nothing, so a PE that gives it up deprives no other.
data Request = Pop (Future Answer) | Wait (Future ())

-- | A PE has at most one request out to a channel, and its threads take turns with it. One that is
-- interrupted leaves the request to the next. Call it masked.
popThere :: Ref -> IO (Maybe ByteString)
popThere ref = takeTurn ref >>= maybe pop resume
  where
    pop = resume . Pop =<< askIn (lifeOf ref) (static tryPop <@> ref)
    wait = resume . Wait =<< spawnIn (lifeOf ref) (static waitForAnswer <@> ref)
    resume request = case request of
      Pop future -> finish future >>= maybe wait (<$ endTurn ref Nothing)
      Wait future -> finish future >> pop
      where
        finish :: Future a -> IO a
        finish future = do
          result <- waitCatch future `onException` endTurn ref (Just request)
          either (\failure -> endTurn ref Nothing >> throwIO failure) pure result

data Turn = Taken | Abandoned Request

turns :: TVar (Map Ref Turn)
turns = unsafePerformIO (newTVarIO mempty)
{-# NOINLINE turns #-}

takeTurn :: Ref -> IO (Maybe Request)
takeTurn ref = atomically $ do
  before <- stateTVar turns (\m -> (Map.lookup ref m, Map.insert ref Taken m))
  forM before unfinished
  where
    unfinished Taken = retry
    unfinished (Abandoned request) = pure request

endTurn :: Ref -> Maybe Request -> IO ()
endTurn ref request = atomically (modifyTVar' turns (Map.alter (const (Abandoned <$> request)) ref))

-- The rest runs on the channel's own PE.

data Queue = Queue
  { values :: TBQueue ByteString,
    closed :: TVar Bool,
    -- | The last loss that a waiting caller has been told of.
    reported :: TVar (Maybe (Int, Pe))
  }

-- | A queue that is gone was closed and empty; @ifGone@ is the result for that.
withQueue :: Ref -> a -> (Queue -> STM a) -> IO a
withQueue ref ifGone operation = lookupRef ref >>= maybe (pure ifGone) (atomically . operation)

-- | As 'withQueue', for an operation that may wait. Any lost PE may have been the one that it waits
-- for, so each loss is thrown to those who wait then, or else to the next who would.
waitOnQueue :: Ref -> a -> (Queue -> STM a) -> IO a
waitOnQueue ref ifGone operation = lookupRef ref >>= maybe (pure ifGone) wait
  where
    wait queue = do
      roster <- nodeRoster <$> theNode
      known <- readTVarIO (reported queue)
      let newLoss = readTVar roster >>= \now -> case latestLoss now of
            loss@(Just (_, pe)) | loss /= known -> PeLost pe <$ writeTVar (reported queue) loss
            _ -> retry
      either throwIO pure =<< atomically (Right <$> operation queue <|> Left <$> newLoss)

push :: Ref -> ByteString -> IO Bool
push ref bytes = waitOnQueue ref False $ \queue ->
  False <$ whenClosed queue <|> True <$ writeTBQueue (values queue) bytes

tryPop :: Ref -> IO Answer
tryPop ref = do
  answer <- withQueue ref (Just Nothing) $ \queue ->
    optional (Just <$> readTBQueue (values queue) <|> Nothing <$ whenClosed queue)
  answer <$ when (answer == Just Nothing) (freeRef ref)

waitForAnswer :: Ref -> IO ()
waitForAnswer ref = waitOnQueue ref () $ \queue ->
  void (peekTBQueue (values queue)) <|> whenClosed queue

shut :: Ref -> IO ()
shut ref = withQueue ref () $ \queue -> writeTVar (closed queue) True

whenClosed :: Queue -> STM ()
whenClosed queue = readTVar (closed queue) >>= check
