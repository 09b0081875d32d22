-- | One-way typed messages: all that travels between PEs is a value posted to a port.
module MPSystem.Port (Port (..), openPort, openPortOnce, listen, closePort, post, postAsIs, deliver) where

import Control.Exception (mask_, throwIO)
import Control.Monad (unless)
import Data.Binary (Binary (..), decode)
import Data.Binary.Get (getRemainingLazyByteString, runGet)
import qualified Data.ByteString.Lazy as Lazy
import GHC.Exts (Any)
import MPSystem.Backend
import MPSystem.CommThread
import MPSystem.Node
import MPSystem.Ref
import MPSystem.Sendable (serialise)
import Unsafe.Coerce (unsafeCoerce)

newtype Port a = Port Ref

-- | For a message's bytes, and for the message itself.
data Handler = Handler (Lazy.ByteString -> IO ()) (Any -> IO ())

-- | A handler runs in the communication thread, or in the poster's if that is on the same PE. It must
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
listen (Port ref) handle = setRef ref (Handler (handle . decode) (handle . unsafeCoerce))

-- | Later messages are dropped.
closePort :: Port a -> IO ()
closePort (Port ref) = freeRef ref

-- | Evaluates the value in the caller's thread, and sends nothing if that throws. Never waits.
post :: Binary a => Port a -> a -> IO ()
post (Port ref) value = do
  node <- theNode
  let letter = serialise (put ref <> put value)
  unless (Lazy.null (Lazy.drop limit letter)) $
    throwIO (JobError ("a value for PE " ++ show (home ref) ++ " is over the limit of 1 GiB"))
  if home ref == nodePe node
    then mask_ (deliver letter) -- so that no handler stops halfway
    else enqueue (nodeOutbox node) (home ref) letter
  where
    limit = 1024 * 1024 * 1024

-- | As 'post', but on its own PE the handler gets this very value, unevaluated. The port must have
-- been opened for this type.
postAsIs :: Binary a => Port a -> a -> IO ()
postAsIs port@(Port ref) value = do
  here <- thisPe
  if home ref == here
    then mask_ (lookupRef ref >>= mapM_ (\(Handler _ handle) -> handle (unsafeCoerce value)))
    else post port value

deliver :: Lazy.ByteString -> IO ()
deliver letter = lookupRef ref >>= mapM_ (\(Handler handle _) -> handle body)
  where
    (ref, body) = runGet ((,) <$> get <*> getRemainingLazyByteString) letter
