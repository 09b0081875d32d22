-- | Values of any size between the members of a group, in pieces. A value is encoded as its pieces
-- leave and decoded as they come, and a sender waits while a few of them are unread.
module MPSystem.Flow (Flow, Note, newFlow, takeNote, sendValue, receiveValue) where

import Control.Concurrent.STM
import Control.Exception (evaluate)
import Control.Monad (unless)
import qualified Data.ByteString.Lazy as Lazy
import Data.IORef (newIORef, readIORef, writeIORef)
import Data.Int (Int64)
import MPSystem.Node (awaitJob)
import MPSystem.Sendable
import System.IO.Unsafe (unsafeInterleaveIO)

-- | One member's end of its traffic with one other.
data Flow = Flow {arrived :: TQueue Lazy.ByteString, credit :: TVar Int}

-- | A piece, or 'Nothing' to say that one has been read.
type Note = Maybe Lazy.ByteString

pieceSize :: Int64
pieceSize = 256 * 1024

-- | How many pieces may be unread.
window :: Int
window = 4

-- | A value's last piece is short, even if that makes it empty.
isLast :: Lazy.ByteString -> Bool
isLast piece = Lazy.length piece < pieceSize

newFlow :: IO Flow
newFlow = Flow <$> newTQueueIO <*> newTVarIO window

-- | For each note that the other end posts.
takeNote :: Flow -> Note -> STM ()
takeNote flow = maybe (modifyTVar' (credit flow) (+ 1)) (writeTQueue (arrived flow))

sendValue :: Sendable a => Flow -> (Note -> IO ()) -> a -> IO ()
sendValue flow tell = go . encodeValue
  where
    go bytes = do
      awaitJob (readTVar (credit flow) >>= \left -> check (left > 0) >> writeTVar (credit flow) (left - 1))
      let (piece, rest) = Lazy.splitAt pieceSize bytes
      tell (Just piece)
      unless (isLast piece) (go rest)

receiveValue :: Sendable a => Flow -> (Note -> IO ()) -> IO a
receiveValue flow tell = do
  ended <- newIORef False
  let unread = unsafeInterleaveIO (readIORef ended >>= \done -> if done then pure mempty else next)
      next = do
        piece <- awaitJob (readTQueue (arrived flow))
        tell Nothing
        writeIORef ended $! isLast piece
        (piece <>) <$> unread
  value <- evaluate . decodeValue =<< unread
  -- The decoder does not ask for a last piece that is empty.
  value <$ (evaluate . Lazy.length =<< unread)
