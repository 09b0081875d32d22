-- | A static key means something only within one binary, so before any closure travels, the main PE
-- checks that each worker runs the same one.
module MPSystem.Hello (checkBinaries, welcome, untilWelcomed) where

import Control.Exception (throwIO)
import Control.Monad (unless)
import Data.Binary (decode, encode)
import Data.ByteString.Lazy (ByteString, fromStrict)
import Data.IORef (newIORef, readIORef, writeIORef)
import qualified Data.IntSet as IntSet
import GHC.Clock (getMonotonicTime)
import MPSystem.Backend
import MPSystem.CommThread
import MPSystem.File (readWhole)
import MPSystem.Framing
import MPSystem.Program
import System.Posix (deviceID, fileID, getFileStatus)

-- | Throws on the main PE if some worker runs another program. Says whether the job goes on.
--
-- The main PE names its file. A worker that runs that very file repeats the name. Any other sends a
-- hash, which takes tens of milliseconds. This is for first lives; news that comes meanwhile goes to
-- the handler.
checkBinaries :: Backend -> (News -> IO ()) -> IO Bool
checkBinaries backend onNews = do
  (pe, count) <- whoAmI backend
  file <- nameOfFile
  let hash = fromStrict programHash
      answer = probe backend >>= maybe (sleep backend >> answer) hear
      hear envelope = takeIn backend envelope mempty >>= \(arrival, _) -> case arrival of
        Change news -> onNews news >> answer
        other -> pure (textOf other)
  if pe == mainPe
    then True <$ (mapM_ (greet backend file) [2 .. count] >> hearFrom backend onNews [file, hash] [2 .. count])
    else answer >>= maybe (pure False) (\mains -> True <$ greet backend (if mains == file then file else hash) mainPe)

textOf :: Arrival -> Maybe ByteString
textOf (Greeting text) = Just text
textOf (Letter text) = Just text
textOf _ = Nothing

-- | From the main PE to a life that has been started again, perhaps from a file that has changed since.
welcome :: Outbox -> Life -> IO ()
welcome outbox life = nameOfFile >>= \file -> enqueueGreeting outbox life (encode (file, programHash))

-- | For such a life: holds back all that arrives until the 'welcome' has shown it to be the same program.
untilWelcomed :: (Arrival -> IO ()) -> IO (Arrival -> IO ())
untilWelcomed deliver = do
  held <- newIORef (Just [])
  let hold (Greeting text) earlier = do
        let (mainsFile, mainsHash) = decode text
        file <- nameOfFile
        unless (file == mainsFile || programHash == mainsHash) $
          throwIO (JobError "this PE was started again from a different binary; every PE needs the same one")
        writeIORef held Nothing >> mapM_ deliver (reverse earlier)
      hold arrival earlier = writeIORef held (Just (arrival : earlier))
  pure (\arrival -> readIORef held >>= maybe (deliver arrival) (hold arrival))

nameOfFile :: IO ByteString
nameOfFile = do
  boot <- readWhole "/proc/sys/kernel/random/boot_id"
  file <- getFileStatus executable
  pure (encode (boot, toInteger (deviceID file), toInteger (fileID file)))

greet :: Backend -> ByteString -> Pe -> IO ()
greet backend text pe = do
  accepted <- trySend backend pe helloOpcode text
  unless accepted (sleep backend >> greet backend text pe)

hearFrom :: Backend -> (News -> IO ()) -> [ByteString] -> [Pe] -> IO ()
hearFrom backend onNews accepted workers = do
  deadline <- (+ fromIntegral secondsToGreet) <$> getMonotonicTime
  let listen silent = unless (IntSet.null silent) (probe backend >>= maybe (wait silent) (hear silent))
      wait silent = do
        inTime <- sleepUntil backend deadline
        unless inTime . refuse (IntSet.findMin silent) $
          "has said nothing for " ++ show secondsToGreet ++ " s; does it run a different binary?"
        listen silent
      hear silent envelope = do
        let worker = sender envelope
        takeIn backend envelope mempty >>= \(arrival, _) -> case arrival of
          Change news -> onNews news
          Notice -> refuse worker "quit before the program could start"
          _ -> unless (any (`elem` accepted) (textOf arrival)) (refuse worker "runs a different binary; every PE needs the same one")
        listen (IntSet.delete worker silent)
  listen (IntSet.fromList workers)
  where
    refuse worker cause = throwIO (JobError ("PE " ++ show worker ++ " " ++ cause))

-- | Every PE has synced by now. One that was not built on this library would never say hello.
secondsToGreet :: Int
secondsToGreet = 20
