{-# LANGUAGE StaticPointers #-}

-- | The little that these tests need from a framework.
module Check (Case, runCases, (===), yields, failsWith, onPe, wrapPe, liveBytes, liveBytesOfBoth, concurrently) where

import Control.Concurrent (forkFinally, newEmptyMVar, putMVar, takeMVar)
import Control.Exception (SomeException, throwIO, try)
import Control.Monad (forM, forM_, unless, (<=<))
import Data.List (isInfixOf)
import GHC.Stack (HasCallStack)
import GHC.Stats (gc, gcdetails_live_bytes, getRTSStats)
import MPSystem
import System.IO (hFlush, stdout)
import System.Mem (performMajorGC)

type Case = (String, IO ())

-- | Names each case as it starts, so that the output shows where a job failed or hung.
runCases :: [Case] -> IO ()
runCases cases = do
  forM_ cases $ \(name, body) -> putStrLn name >> hFlush stdout >> body
  putStrLn "all passed"

infix 1 ===, `yields`, `failsWith`

(===) :: (HasCallStack, Eq a, Show a) => a -> a -> IO ()
actual === expected =
  unless (actual == expected) $
    error ("expected " ++ take 500 (show expected) ++ " but got " ++ take 500 (show actual))

yields :: (HasCallStack, Eq a, Show a) => IO a -> a -> IO ()
action `yields` expected = action >>= (=== expected)

failsWith :: HasCallStack => IO a -> String -> IO ()
action `failsWith` text = try action >>= either check (const (error ("did not throw: " ++ text)))
  where
    check exception =
      let message = show (exception :: SomeException)
       in unless (text `isInfixOf` message) (message === text)

-- | Counts on round the job, so that a case runs on any number of PEs.
wrapPe :: Int -> IO Pe
wrapPe n = (\count -> (n - 1) `mod` count + 1) <$> peCount

onPe :: Sendable a => Int -> Closure (IO a) -> IO a
onPe n action = wrapPe n >>= \pe -> await =<< spawnIOAt pe action

-- | The heaps of this PE and PE 2 together.
liveBytesOfBoth :: IO Int
liveBytesOfBoth = (+) <$> liveBytes <*> onPe 2 (static liveBytes)

liveBytes :: IO Int
liveBytes = performMajorGC >> fromIntegral . gcdetails_live_bytes . gc <$> getRTSStats

concurrently :: [IO a] -> IO [a]
concurrently actions = do
  results <- forM actions $ \action -> do
    result <- newEmptyMVar
    result <$ forkFinally action (putMVar result)
  mapM (either throwIO pure <=< takeMVar) results
