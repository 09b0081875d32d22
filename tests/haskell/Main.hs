{-# LANGUAGE StaticPointers #-}

-- | With no argument, runs every case; with @only TEXT@, those with TEXT in their names. With one
-- argument, ends the job in that way while every PE streams.
module Main (main) where

import qualified ChannelCases
import Check
import Control.Concurrent (forkIO, newEmptyMVar, takeMVar, threadDelay)
import Control.Exception (evaluate, finally)
import Control.Monad (forever, void, when)
import qualified ControlCases
import Data.List (isInfixOf)
import qualified GroupCases
import MPSystem
import MPSystem.Best
import MPSystem.Collective
import qualified ProcessCases
import qualified SkeletonCases
import qualified StreamCases
import System.Environment (getArgs)
import System.Exit (ExitCode (..), exitSuccess, exitWith)
import System.IO (hFlush, stdout)
import System.Posix.Signals (raiseSignal, sigKILL)
import qualified TaskCases
import qualified ValueCases

main :: IO ()
main = getArgs >>= dispatch
  where
    dispatch ["outside"] = void thisPe
    dispatch ["deadlock"] = runJob (newEmptyMVar >>= takeMVar)
    dispatch ["killed"] = runJob (onPe 2 (static (putStrLn "said")) >> onPe 3 (static (raiseSignal sigKILL)))
    dispatch ["greedy"] = runJob (onPe 2 (static (\from -> let all' = [from :: Int ..] in print (sum all' + length all')) <@> 0))
    dispatch [how] = runJob ((streamForever >> end how) `finally` putStrLn "cleaned up")
    dispatch ["only", text] = runJob (runCases (filter (isInfixOf text . fst) cases))
    dispatch _ = runJob (runCases cases)
    cases =
      concat
        [ ProcessCases.cases,
          ChannelCases.cases,
          StreamCases.cases,
          SkeletonCases.cases,
          ValueCases.cases,
          ControlCases.cases,
          GroupCases.cases,
          TaskCases.cases
        ]

streamForever :: IO ()
streamForever = do
  pes <- allPes
  numbers <- pipeline (static (map (+ 1)) <$ pes) (enumFrom (length pes))
  rest <- evaluate (drop 1000 numbers)
  void (forkIO (void (evaluate (length rest))))

end :: String -> IO ()
end "return" = pure ()
end "throw" = errorWithoutStackTrace "trouble in Zürich"
end "exit" = exitWith (ExitFailure 7)
end "await-throws" = onPe 3 (static (errorWithoutStackTrace "trouble"))
end "fork-throws" = forkAt 3 (static (errorWithoutStackTrace "trouble")) >> waitForever
end "worker-exits" = onPe 2 (static (exitWith (ExitFailure 9)))
end "member-exits" = void (onEveryPe (static (\team -> thisPe >>= \pe -> when (pe == 2) (exitWith (ExitFailure 9)) >> barrier team)))
end "searcher-exits" = void (withBest (static (>)) False (const (end "worker-exits")))
end "worker-succeeds" = onPe 2 (static exitSuccess :: Closure (IO ())) >> waitForever
end "second-job" = runJob (pure ())
end "wait" = putStrLn "waiting" >> hFlush stdout >> waitForever
end how = error ("no such ending: " ++ how)

waitForever :: IO ()
waitForever = forever (threadDelay 1000000)
