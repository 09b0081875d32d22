{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Bounded queues that any PE can use. A queue stays on the PE that made it, which runs every
-- operation, so both ends can be copied and moved at any time.
module MPSystem.Channel
  (Sender, Receiver, ChannelClosed (..), newChannel, send, receive, close)
where

import Control.Applicative (optional, (<|>))
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception (Exception, evaluate, mask_, onException, throwIO)
import Control.Monad (unless, void, when)
import Data.Binary (Binary, decode, encode)
import Data.ByteString.Lazy (ByteString)
import Data.IORef (IORef, atomicModifyIORef', newIORef)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import MPSystem.Backend (JobError (..))
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable
import System.IO.Unsafe (unsafePerformIO)

-- | The end of a channel that takes values in.
newtype Sender a = Sender Ref
  deriving (Binary)

-- | The end of a channel that gives values out.
newtype Receiver a = Receiver Ref
  deriving (Binary)

type role Sender nominal
type role Receiver nominal

instance Sendable a => Sendable (Sender a) where
  codec = static (\Codec -> Codec) `apply` codec @a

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
  ref <- newRef =<< Queue <$> newTBQueueIO (fromIntegral capacity) <*> newTVarIO False
  pure (Sender ref, Receiver ref)

-- | Evaluates the value fully, waits for room, and returns once the value is in the channel.
send :: Sendable a => Sender a -> a -> IO ()
send (Sender ref) value = do
  bytes <- evaluate (force (encode value))
  accepted <- atHome ref (static push <@> ref <@> bytes)
  unless accepted (throwIO ChannelClosed)

-- | Waits for the oldest value; each goes to one caller. Gives 'Nothing' once the channel is
-- closed and empty. If it is interrupted, by 'System.Timeout.timeout' say, a value already on its
-- way is kept for this PE's next call.
receive :: Sendable a => Receiver a -> IO (Maybe a)
receive receiver@(Receiver ref) = do
  answer <- mask_ $ do
    request <- reclaim ref >>= maybe (askAt (home ref) (static tryPop <@> ref)) pure
    await request `onException` abandon ref request
  case answer of
    Just next -> pure (decode <$> next)
    -- The long wait takes nothing, so giving it up deprives no other receiver.
    Nothing -> atHome ref (static waitForAnswer <@> ref) >> receive receiver

-- | Ends the channel for every sender. Values already in it can still be received.
close :: Sender a -> IO ()
close (Sender ref) = atHome ref (static shut <@> ref)

atHome :: Sendable a => Ref -> Closure (IO a) -> IO a
atHome ref action = do
  here <- thisPe
  if home ref == here then unclosure action else await =<< spawnIOAt (home ref) action

-- | What 'receive' should return, or 'Nothing' if it must wait.
type Answer = Maybe (Maybe ByteString)

abandoned :: IORef (Map Ref [Future Answer])
abandoned = unsafePerformIO (newIORef mempty)
{-# NOINLINE abandoned #-}

abandon :: Ref -> Future Answer -> IO ()
abandon ref request = atomicModifyIORef' abandoned (\m -> (Map.insertWith (++) ref [request] m, ()))

reclaim :: Ref -> IO (Maybe (Future Answer))
reclaim ref = atomicModifyIORef' abandoned $ \m -> case Map.findWithDefault [] ref m of
  [] -> (m, Nothing)
  [request] -> (Map.delete ref m, Just request)
  request : rest -> (Map.insert ref rest m, Just request)

-- The rest runs on the channel's own PE.

data Queue = Queue {values :: TBQueue ByteString, closed :: TVar Bool}

-- | A queue that is gone was closed and empty; @ifGone@ is the result for that.
withQueue :: Ref -> a -> (Queue -> STM a) -> IO a
withQueue ref ifGone operation = lookupRef ref >>= maybe (pure ifGone) (atomically . operation)

push :: Ref -> ByteString -> IO Bool
push ref bytes = withQueue ref False $ \queue ->
  False <$ whenClosed queue <|> True <$ writeTBQueue (values queue) bytes

tryPop :: Ref -> IO Answer
tryPop ref = do
  answer <- withQueue ref (Just Nothing) $ \queue ->
    optional (Just <$> readTBQueue (values queue) <|> Nothing <$ whenClosed queue)
  answer <$ when (answer == Just Nothing) (freeRef ref)

waitForAnswer :: Ref -> IO ()
waitForAnswer ref = withQueue ref () $ \queue ->
  void (peekTBQueue (values queue)) <|> whenClosed queue

shut :: Ref -> IO ()
shut ref = withQueue ref () $ \queue -> writeTVar (closed queue) True

whenClosed :: Queue -> STM ()
whenClosed queue = readTVar (closed queue) >>= check
