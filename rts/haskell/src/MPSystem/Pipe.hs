{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE StaticPointers #-}

-- | Bytes that one PE produces as another reads them. Each pipe has credits of its own, so a reader
-- that stops holds up nothing but its own writer.
module MPSystem.Pipe (offerBytes, drawBytes, withdrawBytes) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception (bracket, finally, mask_, throwIO, toException, uninterruptibleMask_)
import Control.Monad (forM_, forever, unless, void, when)
import Data.Binary (Binary (..), getWord8, putWord8)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.ByteString.Builder (Builder)
import Data.ByteString.Builder.Extra (Next (..), runBuilder)
import Data.ByteString.Internal (fromForeignPtr, mallocByteString)
import Data.IORef
import Foreign (plusPtr, withForeignPtr)
import MPSystem.Backend (JobError (..))
import MPSystem.Failure
import MPSystem.Loss
import MPSystem.Node (awaitJob)
import MPSystem.Port
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Thread
import System.IO.Unsafe (unsafeInterleaveIO)

-- | From reader to writer: a count of bytes read, or 'Nothing' for "no more".
type Credit = Maybe Int

-- | From writer to reader.
data Piece = Piece ByteString | End | Failed Failure

instance Binary Piece where
  put (Piece bytes) = putWord8 0 <> put bytes
  put End = putWord8 1
  put (Failed failure) = putWord8 2 <> put failure
  get = getWord8 >>= tagged
    where
      tagged 0 = Piece <$> get
      tagged 1 = pure End
      tagged _ = Failed <$> get

bufferSize :: Int
bufferSize = 32 * 1024

-- | How far the writer may run ahead. The reader returns credit a buffer's worth at a time.
window :: Int
window = 8 * bufferSize

-- | What the writer's PE keeps under the pipe's name, until it is over.
data Source = Source {stage :: MVar Stage, finish :: IO (), finished :: MVar ()}

data Stage = Offered Builder | Writing ThreadId | Withdrawn

-- | Nothing runs until 'drawBytes'. What comes before a 'Data.ByteString.Builder.Extra.flush'
-- reaches the reader even if the builder then blocks. The action runs once, however the pipe ends.
offerBytes :: IO () -> Builder -> IO Ref
offerBytes afterwards builder = do
  ref <- freshRef
  over <- newEmptyMVar
  state <- newMVar (Offered builder)
  ref <$ setRef ref (Source state (afterwards `finally` (freeRef ref >> putMVar over ())) over)

-- | Returns once the writer has stopped, or can no longer start. The reader hears no more.
withdrawBytes :: Ref -> IO ()
withdrawBytes ref = awaitEnds . pure =<< spawnIn (lifeOf ref) (static stopWriter <@> ref)

stopWriter :: Ref -> IO ()
stopWriter ref = lookupRef ref >>= mapM_ stop
  where
    stop source = do
      swapMVar (stage source) Withdrawn >>= \case
        Offered _ -> finish source
        Writing thread -> stopProcess thread
        Withdrawn -> pure ()
      readMVar (finished source)

-- | The bytes, lazily.
drawBytes :: Ref -> IO [ByteString]
drawBytes source = mask_ $ do
  inbox <- newTQueueIO
  let arrive = atomically . writeTQueue inbox
  reader@(Port readerRef) <- openPortFor (lifeOf source) (arrive (Failed (Failure (toException (PeLost (home source)))))) arrive
  started <- spawnIn (lifeOf source) (static startWriter <@> source <@> readerRef)
  -- Only the unread rest of the list holds this, so it dies when the reader loses interest, even
  -- if that is during the wait below.
  owed <- newIORef 0
  void . mkWeakIORef owed . void . forkIO $ do
    closePort reader
    outcome <- waitCatch started
    forM_ outcome $ \control -> post (Port control) (Nothing :: Credit)
  writer <- Port <$> await started
  let rest = unsafeInterleaveIO (awaitJob (readTQueue inbox) >>= unpack)
      unpack (Piece bytes) = repay (Bytes.length bytes) >> (bytes :) <$> rest
      unpack End = pure []
      unpack (Failed (Failure cause)) = throwIO cause
      repay size = do
        total <- (size +) <$> readIORef owed
        writeIORef owed $! if total < bufferSize then total else 0
        unless (total < bufferSize) (post writer (Just total))
  rest

startWriter :: Ref -> Ref -> IO Ref
startWriter ref readerRef = do
  let consumed = throwIO (JobError "this stream is already consumed")
      reader = Port readerRef
  source <- lookupRef ref >>= maybe consumed pure
  credit <- newTVarIO window
  name <- freshRef
  -- A reader that threw for a withdrawal might hide the failure that led to it.
  let report failure = readMVar (stage source) >>= \case
        Withdrawn -> pure ()
        _ -> postAsIs reader (Failed failure)
      write builder = forkNamed name $ \unmask -> passingOnSuccess . reportingTo report $ do
        unmask (pump (post reader . Piece) credit builder) `finally` uninterruptibleMask_ (finish source)
        post reader End
  control <- freshRef
  let obey (Just size) = atomically (modifyTVar' credit (+ size))
      obey Nothing = freeRef control >> void (forkIO (stopWriter ref))
  -- Masked, or a writer whose reader is lost just now would never be stopped.
  mask_ $ do
    modifyMVar_ (stage source) $ \case
      Offered builder -> Writing <$> write builder
      _ -> consumed
    control <$ listenFor (lifeOf readerRef) (const (obey Nothing)) (Port control) obey

-- | Runs the builder into buffers. A full buffer leaves at once. Part of one leaves when a second
-- thread gets its turn, so a fast builder makes few messages and a slow one is not held back.
pump :: (ByteString -> IO ()) -> TVar Int -> Builder -> IO ()
pump emit credit builder = do
  written <- newIORef mempty -- the finished part of the current buffer
  emitted <- newMVar 0 -- how much of that has left; also the lock that keeps pieces in order
  flushed <- newEmptyMVar
  let emitFrom offset = do
        bytes <- readIORef written
        when (Bytes.length bytes > offset) (emit (Bytes.drop offset bytes))
        pure (Bytes.length bytes)
      emitWritten = modifyMVar_ emitted emitFrom

      finishBuffer size = do
        modifyMVar_ emitted $ \offset -> 0 <$ (emitFrom offset >> writeIORef written mempty)
        spend size
      spend size = do
        atomically (modifyTVar' credit (subtract size))
        atomically (readTVar credit >>= check . (> 0))
      emitLarge bytes = unless (Bytes.null bytes) $ do
        let (front, back) = Bytes.splitAt bufferSize bytes
        emit front >> spend (Bytes.length front) >> emitLarge back

      newBuffer size writer = mallocByteString size >>= \buffer -> fill buffer size 0 writer
      fill buffer size used writer = do
        (count, next) <- withForeignPtr buffer $ \at -> writer (at `plusPtr` used) (size - used)
        let end = used + count
        writeIORef written $! fromForeignPtr buffer 0 end
        case next of
          Done -> pure ()
          More needed rest -> finishBuffer end >> newBuffer (max needed bufferSize) rest
          Chunk bytes rest
            | Bytes.null bytes -> tryPutMVar flushed () >> fill buffer size end rest
            | otherwise -> finishBuffer end >> emitLarge bytes >> newBuffer bufferSize rest

  bracket (forkIO (forever (takeMVar flushed >> emitWritten))) killThread $ \_ ->
    newBuffer bufferSize (runBuilder builder) `finally` emitWritten
