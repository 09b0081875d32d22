{-# LANGUAGE StaticPointers #-}

-- | Haskell jobs to be observed. runtimes_test.cc says what each should show.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception (ErrorCall (..), evaluate, handle, throwIO)
import Control.Monad (forever, void, when)
import Data.List (mapAccumL)
import Data.Maybe (catMaybes)
import MPSystem
import MPSystem.Observe
import MPSystem.Progress
import MPSystem.ProgressLog
import MPSystem.Tasks
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)

main :: IO ()
main = getArgs >>= dispatch
  where
    dispatch ["stuck"] = runJob stuck
    dispatch ["names"] = runJob names
    dispatch ["resume", path] = runJob (resume path)
    dispatch ("log" : reports) = mapM_ putStrLn (logOf (map read reports))
    dispatch _ = fail "no such job"

-- | PE 2 computes for ever, and PE 3 waits for a value that nobody sends.
stuck :: IO ()
stuck = do
  (sender, receiver) <- newChannel 1
  _ <- spawnIOAt 3 (named "listen" (static (\from -> ready >> receive from)) <@> receiver)
  await =<< spawnIOAt 2 (named "spin" (static spin))
  send sender ()

spin :: IO ()
spin = getCPUTime >>= \start -> computeUntil (start + 10 ^ (12 :: Int)) >> ready >> forever getCPUTime
  where
    computeUntil end = getCPUTime >>= \now -> when (now < end) (computeUntil end)

ready :: IO ()
ready = putStrLn "ready" >> hFlush stdout

names :: IO ()
names = do
  void (workPool (named "pooled" (static negate)) [1 .. 7 :: Int])
  void (sweep defaultSweep (named "swept" (static evaluate)) [1 .. 5 :: Int])
  void (await =<< spawnAt 2 (static not <@> True))
  handle (\(ErrorCall _) -> pure ()) (withSpan "Zürich\0" (throwIO (ErrorCall "ends the span")))

-- | The journal has 50 results, and the next takes ten seconds at least.
resume :: FilePath -> IO ()
resume path = do
  run 50 (const (pure ()))
  withProgressLine "runs" $ \report ->
    run 53 (\progress -> when (tasksDone progress == 51) (threadDelay 10000001) >> report progress)
  where
    run count report = void (sweep defaultSweep {journal = Just (Journal path "job"), onProgress = report} (static evaluate) [1 .. count :: Int])

logOf :: [(Double, Int, Maybe Int)] -> [String]
logOf reports = catMaybes (said ++ [closingLine final])
  where
    (final, said) = mapAccumL (\soFar (now, count, inAll) -> record (Report now count inAll) soFar) emptyLog reports
