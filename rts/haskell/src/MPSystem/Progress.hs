-- | How far a long skeleton has come, and a way to show that.
module MPSystem.Progress (Progress (..), withProgressLine) where

import Control.Exception (finally)
import Control.Monad (when)
import qualified Data.ByteString as Bytes
import Data.IORef (atomicModifyIORef', newIORef)
import qualified Data.Text as Text
import Data.Text.Encoding (encodeUtf8)
import GHC.Clock (getMonotonicTime)
import System.IO (hFlush, hIsTerminalDevice, stderr)

data Progress = Progress
  { tasksDone :: !Int,
    -- | Where that is known.
    tasksInAll :: !(Maybe Int)
  }
  deriving (Eq, Show)

-- | Gives the action a callback that keeps one line of standard error up to date, as in
-- @label: 12 of 80@, and clears the line at the end. Unless that is a terminal, it writes nothing.
withProgressLine :: String -> ((Progress -> IO ()) -> IO a) -> IO a
withProgressLine label action = do
  terminal <- hIsTerminalDevice stderr
  nextDue <- newIORef 0
  let draw text = Bytes.hPut stderr (encodeUtf8 (Text.pack ("\r" ++ text ++ "\ESC[K"))) >> hFlush stderr
      update (Progress done total) = do
        now <- getMonotonicTime
        due <- atomicModifyIORef' nextDue (\time -> if now >= time then (now + 0.1, True) else (time, False))
        when due (draw (label ++ ": " ++ show done ++ foldMap ((" of " ++) . show) total))
  if terminal then action update `finally` draw "" else action (const (pure ()))
