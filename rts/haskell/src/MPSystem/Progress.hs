-- | How far a long skeleton has come, and a way to show that.
module MPSystem.Progress (Progress (..), withProgressLine) where

import Control.Exception (finally)
import Control.Monad (when)
import qualified Data.ByteString as Bytes
import Data.IORef (atomicModifyIORef', newIORef, readIORef)
import qualified Data.Text as Text
import Data.Text.Encoding (encodeUtf8)
import GHC.Clock (getMonotonicTime)
import MPSystem.ProgressLog
import System.IO (hFlush, hIsTerminalDevice, stderr)
import System.IO.Error (catchIOError)

data Progress = Progress
  { tasksDone :: !Int,
    -- | Where that is known.
    tasksInAll :: !(Maybe Int)
  }
  deriving (Eq, Show)

-- | Gives the action a callback that shows progress on standard error.
--
-- On a terminal it keeps one line up to date, as in @label: 12 of 80@, and clears it at the end.
-- Elsewhere it adds a line now and then, as in @label: 12 of 80, 1.2/s, 57 s left@, but none in the
-- first ten seconds. The rate leaves out what the first report says is done already.
withProgressLine :: String -> ((Progress -> IO ()) -> IO a) -> IO a
withProgressLine label action = do
  terminal <- hIsTerminalDevice stderr
  (if terminal then onTerminal else inLog) ((label ++ ": ") ++) action

onTerminal :: (String -> String) -> ((Progress -> IO ()) -> IO a) -> IO a
onTerminal labelled action = do
  nextDue <- newIORef 0
  let draw text = write ("\r" ++ text ++ "\ESC[K")
      update (Progress count inAll) = do
        now <- getMonotonicTime
        due <- atomicModifyIORef' nextDue (\next -> if now >= next then (now + 0.1, True) else (next, False))
        when due (draw (labelled (showCount count inAll)))
  action update `finally` draw ""

inLog :: (String -> String) -> ((Progress -> IO ()) -> IO a) -> IO a
inLog labelled action = do
  soFar <- newIORef emptyLog
  let say = mapM_ (\text -> write (labelled text ++ "\n"))
      update (Progress count inAll) = do
        now <- getMonotonicTime
        say =<< atomicModifyIORef' soFar (record (Report now count inAll))
  action update `finally` (say . closingLine =<< readIORef soFar)

-- | A log on a full disk must not end a long run.
write :: String -> IO ()
write text = (Bytes.hPut stderr (encodeUtf8 (Text.pack text)) >> hFlush stderr) `catchIOError` const (pure ())
