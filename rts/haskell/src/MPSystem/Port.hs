-- | One-way typed messages: all that travels between PEs is a value posted to a port.
module MPSystem.Port (Port (..), openPort, openPortOnce, listen, closePort, post, deliver) where

import Control.Exception (evaluate, mask_, throwIO)
import Control.Monad (unless)
import Data.Binary (Binary (..), decode)
import Data.Binary.Get (getRemainingLazyByteString, runGet)
import Data.Binary.Put (execPut)
import Data.ByteString (ByteString)
import Data.ByteString.Builder.Extra (defaultChunkSize, toLazyByteStringWith, untrimmedStrategy)
import qualified Data.ByteString.Lazy as Lazy
import MPSystem.Backend
import MPSystem.Node
import MPSystem.Postman
import MPSystem.Ref

newtype Port a = Port Ref

newtype Handler = Handler (Lazy.ByteString -> IO ())

-- | A handler runs in the postman's thread, or in the poster's if that is on the same PE. It must
-- not wait, and it should leave decoding a user's value to the thread that wants it.
openPort :: Binary a => (a -> IO ()) -> IO (Port a)
openPort handle = do
  port <- Port <$> freshRef
  port <$ listen port handle

-- | A port that closes at its first message.
openPortOnce :: Binary a => (a -> IO ()) -> IO (Port a)
openPortOnce handle = do
  port <- Port <$> freshRef
  port <$ listen port (\message -> closePort port >> handle message)

listen :: Binary a => Port a -> (a -> IO ()) -> IO ()
listen (Port ref) handle = setRef ref (Handler (handle . decode))

-- | Later messages are dropped.
closePort :: Port a -> IO ()
closePort (Port ref) = freeRef ref

-- | Evaluates the value in the caller's thread, and sends nothing if that throws. Never waits.
post :: Binary a => Port a -> a -> IO ()
post (Port ref) value = do
  node <- theNode
  let bytes = serialise (put ref <> put value)
  unless (Lazy.null (Lazy.drop maxMessageSize bytes)) $
    throwIO (JobError ("a value for PE " ++ show (home ref) ++ " is over the limit of 1 GiB"))
  letter <- evaluate (Lazy.toStrict bytes)
  if home ref == nodePe node
    then mask_ (deliver letter) -- so that no handler stops halfway
    else enqueue (nodeOutbox node) (home ref) letter
  where
    -- Most letters are far smaller than the usual first chunk of 4 KiB.
    serialise = toLazyByteStringWith (untrimmedStrategy 256 defaultChunkSize) mempty . execPut

deliver :: ByteString -> IO ()
deliver letter = lookupRef ref >>= mapM_ (\(Handler handle) -> handle body)
  where
    (ref, body) = runGet ((,) <$> get <*> getRemainingLazyByteString) (Lazy.fromStrict letter)
