-- | A static key means something only within one binary, so before any closure travels, the main PE
-- checks that each worker runs the same one.
module MPSystem.Hello (checkBinaries) where

import Control.Exception (throwIO)
import Control.Monad (unless, when)
import Data.Binary (encode)
import Data.ByteString.Lazy (ByteString, fromStrict)
import qualified Data.IntSet as IntSet
import Data.Maybe (isNothing)
import GHC.Clock (getMonotonicTime)
import MPSystem.Backend
import MPSystem.File (readWhole)
import MPSystem.Program
import System.Posix (deviceID, fileID, getFileStatus)

-- | Throws on the main PE if some worker runs another program. Says whether the job goes on.
--
-- The main PE names its file. A worker that runs that very file repeats the name. Any other sends a
-- hash, which takes tens of milliseconds.
checkBinaries :: Backend -> IO Bool
checkBinaries backend = do
  (pe, count) <- whoAmI backend
  file <- nameOfFile
  let hash = fromStrict programHash
      answer = probe backend >>= maybe (sleep backend >> answer) (fmap (fmap fromStrict) . receive backend)
  if pe == mainPe
    then True <$ (mapM_ (greet backend file) [2 .. count] >> hearFrom backend [file, hash] [2 .. count])
    else answer >>= maybe (pure False) (\mains -> True <$ greet backend (if mains == file then file else hash) mainPe)

nameOfFile :: IO ByteString
nameOfFile = do
  boot <- readWhole "/proc/sys/kernel/random/boot_id"
  file <- getFileStatus executable
  pure (encode (boot, toInteger (deviceID file), toInteger (fileID file)))

greet :: Backend -> ByteString -> Pe -> IO ()
greet backend text pe = do
  accepted <- trySend backend pe helloOpcode text
  unless accepted (sleep backend >> greet backend text pe)

hearFrom :: Backend -> [ByteString] -> [Pe] -> IO ()
hearFrom backend accepted workers = do
  deadline <- (+ fromIntegral secondsToGreet) <$> getMonotonicTime
  let listen silent = unless (IntSet.null silent) (probe backend >>= maybe (wait silent) (hear silent))
      wait silent = do
        inTime <- sleepUntil backend deadline
        unless inTime . refuse (IntSet.findMin silent) $
          "has said nothing for " ++ show secondsToGreet ++ " s; does it run a different binary?"
        listen silent
      hear silent envelope = do
        let worker = sender envelope
        greeting <- receive backend envelope
        when (isNothing greeting) (refuse worker "quit before the program could start")
        unless (all ((`elem` accepted) . fromStrict) greeting) $
          refuse worker "runs a different binary; every PE needs the same one"
        listen (IntSet.delete worker silent)
  listen (IntSet.fromList workers)
  where
    refuse worker cause = throwIO (JobError ("PE " ++ show worker ++ " " ++ cause))

-- | Every PE has synced by now. One that was not built on this library would never say hello.
secondsToGreet :: Int
secondsToGreet = 20
