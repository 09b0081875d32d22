-- | A static key means something only within one binary, so before any closure travels, each worker
-- sends the main PE a hash of its own.
module MPSystem.Hello (checkBinaries) where

import Control.Exception (throwIO)
import Control.Monad (unless, when)
import Data.Binary (encode)
import Data.ByteString (ByteString)
import Data.ByteString.Lazy (toStrict)
import qualified Data.IntSet as IntSet
import GHC.Clock (getMonotonicTime)
import GHC.Fingerprint (getFileHash)
import MPSystem.Backend

-- | Throws on the main PE if some worker runs another program.
checkBinaries :: Backend -> IO ()
checkBinaries backend = do
  (pe, count) <- whoAmI backend
  when (count > 1) $ do
    hash <- toStrict . encode <$> getFileHash "/proc/self/exe"
    if pe == mainPe then hearFrom backend hash [2 .. count] else greet backend hash

greet :: Backend -> ByteString -> IO ()
greet backend hash = do
  accepted <- trySend backend mainPe helloOpcode hash
  unless accepted (sleep backend >> greet backend hash)

hearFrom :: Backend -> ByteString -> [Pe] -> IO ()
hearFrom backend hash workers = do
  deadline <- (+ fromIntegral secondsToGreet) <$> getMonotonicTime
  let listen silent = unless (IntSet.null silent) (poll backend >>= maybe (wait silent) (hear silent))
      wait silent = do
        inTime <- sleepUntil backend deadline
        unless inTime . refuse (IntSet.findMin silent) $
          "has said nothing for " ++ show secondsToGreet ++ " s; does it run a different binary?"
        listen silent
      hear silent (Message worker code bytes)
        | code == noticeOpcode = refuse worker "quit before the program could start"
        | bytes /= hash = refuse worker "runs a different binary; every PE needs the same one"
        | otherwise = listen (IntSet.delete worker silent)
  listen (IntSet.fromList workers)
  where
    refuse worker cause = throwIO (JobError ("PE " ++ show worker ++ " " ++ cause))

-- | Every PE has synced by now. One that was not built on this library would never say hello.
secondsToGreet :: Int
secondsToGreet = 20
