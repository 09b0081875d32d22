{-# LANGUAGE StaticPointers #-}

-- | Ways to kill workers, and counters that outlive them.
module Mortal (tick, ticks, awaitTicks, die, crash, kill, dieOnFirst, tickedOnce, hang, throws) where

import Check
import Control.Concurrent (threadDelay)
import Control.Exception (Exception, try)
import Control.Monad (forever, unless, void, when)
import MPSystem
import MPSystem.Survival
import System.Environment (getArgs)
import System.Exit (ExitCode (..))
import System.Posix

-- | Adds to the named counter, and gives its new value.
tick :: String -> IO Int
tick name = withCounter name (\file -> fdWrite file "." >> sizeOf file)

ticks :: String -> IO Int
ticks name = withCounter name sizeOf

sizeOf :: Fd -> IO Int
sizeOf = fmap (fromIntegral . fileSize) . getFdStatus

withCounter :: String -> (Fd -> IO a) -> IO a
withCounter name use = do
  folder <- head <$> getArgs
  file <- openFd (folder ++ "/" ++ name) WriteOnly (Just ownerModes) defaultFileFlags {append = True}
  use file <* closeFd file

awaitTicks :: String -> Int -> IO ()
awaitTicks name count = ticks name >>= \now -> unless (now >= count) (threadDelay 1000 >> awaitTicks name count)

die, crash :: IO ()
die = raiseSignal sigKILL
crash = exitImmediately (ExitFailure 70)

-- | Returns once this PE has heard of the loss.
kill :: Pe -> IO ()
kill pe = onPe pe (static die) `throws` PeLost pe

-- | Counts the run of a task, under NAME-NUMBER. Task 7 kills its first few workers.
dieOnFirst :: Int -> String -> Int -> IO Int
dieOnFirst deaths name number = do
  pe <- thisPe
  when (pe == mainPe) (void (tick "on-main"))
  runs <- tick (name ++ "-" ++ show number)
  when (number == 7 && runs <= deaths) die
  pure (number * number)

-- | Checks that task 7 ran so often, the others once, and none on the main PE.
tickedOnce :: String -> Int -> [Int] -> IO ()
tickedOnce name runs numbers = do
  mapM (\number -> ticks (name ++ "-" ++ show number)) numbers `yields` [if number == 7 then runs else 1 | number <- numbers]
  ticks "on-main" `yields` 0

hang :: IO ()
hang = forever (threadDelay 1000000)

infix 1 `throws`

throws :: (Exception e, Eq e) => IO a -> e -> IO ()
action `throws` expected = try (void action) `yields` Left expected
