-- | One-way typed messages: all that travels between PEs is a value posted to a port.
module MPSystem.Port
  (Port (..), Cause, openPort, openPortOnce, openPortFor, listen, listenFor, onLoss, closePort, post, postAsIs, deliver, tellOfLoss)
where

import Control.Exception (mask_, throwIO)
import Control.Monad (unless, when)
import Data.Binary (Binary (..), decode)
import Data.Binary.Get (getRemainingLazyByteString, runGet)
import qualified Data.ByteString.Lazy as Lazy
import GHC.Exts (Any)
import MPSystem.Backend
import MPSystem.CommThread
import MPSystem.Node
import MPSystem.Ref
import MPSystem.Roster
import MPSystem.Sendable (serialise)
import Unsafe.Coerce (unsafeCoerce)

newtype Port a = Port Ref

data Handler = Handler
  { forBytes :: Lazy.ByteString -> IO (),
    forValue :: Any -> IO (),
    -- | The life whose end closes the port, and what to do then.
    forLoss :: Maybe (Life, Cause -> IO ())
  }

-- | The status of a loss, or 'Nothing' if the life had ended before anything was asked of it.
type Cause = Maybe Int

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

-- | A port for the messages of one life, as 'listenFor' makes it.
openPortFor :: Binary a => Life -> IO () -> (a -> IO ()) -> IO (Port a)
openPortFor life ifLost handle = do
  port <- Port <$> freshRef
  port <$ listenFor life (const ifLost) port handle

listen :: Binary a => Port a -> (a -> IO ()) -> IO ()
listen (Port ref) handle = setRef ref (Handler (handle . decode) (handle . unsafeCoerce) Nothing)

-- | As 'listen', until the life ends. That closes the port and runs the action, which must not wait.
listenFor :: Binary a => Life -> (Cause -> IO ()) -> Port a -> (a -> IO ()) -> IO ()
listenFor life ifLost (Port ref) handle = do
  setRef ref (Handler (handle . decode) (handle . unsafeCoerce) (Just (life, ifLost)))
  roster <- theRoster
  when (hasEnded roster life) (closeAfterLoss Nothing ref)

-- | Runs the action when the life ends, unless the name has been freed by then.
onLoss :: Ref -> Life -> IO () -> IO ()
onLoss name life action = listenFor life (const action) (Port name) (\() -> pure ())

-- | Call it once the roster has the news, so that a port that opens meanwhile is not missed.
tellOfLoss :: News -> IO ()
tellOfLoss news = do
  roster <- theRoster
  handlers <- allRefs
  sequence_
    [ closeAfterLoss (if life == subject news then Just (lossStatus news) else Nothing) ref
      | (ref, Handler {forLoss = Just (life, _)}) <- handlers,
        hasEnded roster life
    ]

closeAfterLoss :: Cause -> Ref -> IO ()
closeAfterLoss cause ref = mask_ (takeRef ref >>= mapM_ (mapM_ (($ cause) . snd) . forLoss))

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
  if lifeOf ref == nodeLife node
    then mask_ (deliver letter) -- so that no handler stops halfway
    else enqueue (nodeOutbox node) (lifeOf ref) letter
  where
    limit = 1024 * 1024 * 1024

-- | As 'post', but on its own PE the handler gets this very value, unevaluated. The port must have
-- been opened for this type.
postAsIs :: Binary a => Port a -> a -> IO ()
postAsIs port@(Port ref) value = do
  here <- thisLife
  if lifeOf ref == here
    then mask_ (lookupRef ref >>= mapM_ (`forValue` unsafeCoerce value))
    else post port value

deliver :: Lazy.ByteString -> IO ()
deliver letter = lookupRef ref >>= mapM_ (`forBytes` body)
  where
    (ref, body) = runGet ((,) <$> get <*> getRemainingLazyByteString) letter
