{-# LANGUAGE StaticPointers #-}

module ControlCases (cases) where

import Check
import Control.Concurrent (threadDelay)
import Control.Exception (evaluate, finally)
import Control.Monad (forM_, forever, replicateM_)
import Data.Maybe (isNothing)
import MPSystem
import MPSystem.Control
import System.Exit (ExitCode (..))
import System.Posix.Process (ProcessStatus (..), exitImmediately, forkProcess, getProcessStatus)

cases :: [Case]
cases =
  [ ("cancel returns once a busy process has run its handlers", allPes >>= mapM_ cancelled),
    ("cancel may come at any moment", cancelAtOnce),
    ("poll, waitAny and a timed wait leave processes running", watching),
    ("race gives the first to end and cancels the other", racing),
    ("discarded remote data is gone", discarded),
    ("a child made by fork is refused, and waits for nothing", forked)
  ]

forked :: IO ()
forked = withProcess (spawnIO (static idle)) $ \future -> do
  (notes, _) <- newChannel 1
  child <- forkProcess $ do
    let refused action = action `failsWith` "in a child made by fork"
    refused (spawn (static 'x'))
    refused (await future)
    refused (waitAny [future])
    refused (send notes 'x')
    exitImmediately ExitSuccess
  getProcessStatus True False child `yields` Just (Exited ExitSuccess)

-- | Says when it has started, and again a moment after it is interrupted.
busy :: Sender String -> IO Int
busy notes = (send notes "started" >> evaluate (count 0)) `finally` (threadDelay 20000 >> send notes "cleaned up")
  where
    count :: Integer -> Int
    count n = if n < 0 then 0 else count (n + 1)

idle :: IO Int
idle = forever (threadDelay 1000000)

cancelled :: Pe -> IO ()
cancelled pe = do
  (notes, said) <- newChannel 2
  future <- spawnIOAt pe (static busy <@> notes)
  receive said `yields` Just "started"
  cancel future
  close notes
  receive said `yields` Just "cleaned up"
  await future `failsWith` "AsyncCancelled"

cancelAtOnce :: IO ()
cancelAtOnce = do
  replicateM_ 200 $ forM_ [static idle, static (pure 1)] $ \action -> do
    future <- spawnIO action
    _ <- concurrently [cancel future, cancel future]
    waitCatch future >>= either (\failure -> show failure === "AsyncCancelled") (=== 1)
  finished <- spawn (static 'x')
  (await finished >> cancel finished >> await finished) `yields` 'x'

watching :: IO ()
watching = withProcess (spawnIO (static idle)) $ \slow -> do
  quick <- spawn (static 7)
  (first, value) <- waitAny [slow, quick]
  (first == quick, value) === (True, 7)
  awaitWithin 1000 slow `yields` Nothing
  awaitWithin 0 quick `yields` Just 7
  isNothing <$> poll slow `yields` True
  fmap (either show show) <$> poll quick `yields` Just "7"
  broken <- spawn (static (error "trouble"))
  waitAny [slow, broken] `failsWith` "trouble"

racing :: IO ()
racing = do
  (notes, said) <- newChannel 2
  race (static busy <@> notes) (static receive <@> said) `yields` Right (Just "started")
  close notes
  receive said `yields` Just "cleaned up"
  race (static (error "trouble" :: IO ())) (static idle) `failsWith` "trouble"

discarded :: IO ()
discarded = do
  handle <- onPe 2 (static (release (error "evaluated" :: Int)))
  discard handle >> discard handle
  fetch handle `failsWith` "already been fetched"
