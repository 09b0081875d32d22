{-# LANGUAGE StaticPointers #-}

-- | Skeletons, pools and sweeps that lose workers.
module PoolCases (withRestarts, onOneWorker, withNoWorkerLeft, onTwoWorkersForGood, ringOnTwoWorkersForGood) where

import Check
import Control.Concurrent (threadDelay)
import Control.Exception (SomeException, fromException)
import Control.Monad (when)
import Data.IORef (modifyIORef, newIORef, readIORef)
import Data.List (nub, sort)
import MPSystem
import MPSystem.Pool
import MPSystem.Progress
import MPSystem.Survival
import MPSystem.Tasks
import Mortal
import System.Environment (getArgs)
import System.IO.Unsafe (unsafePerformIO)

numbers, squares :: [Int]
numbers = [0 .. 19]
squares = map (^ (2 :: Int)) numbers

action :: Int -> String -> Closure (Int -> IO Int)
action deaths name = named name (static dieOnFirst) <@> deaths <@> name

function :: Int -> String -> Closure (Int -> Int)
function deaths name = named name (static (unsafePerformIO .) `apply` action deaths name)

lostSeven :: String -> Int -> TaskLost
lostSeven name deaths = TaskLost (Just name) (Just 7) (replicate deaths 137)

asLosses :: [Either SomeException a] -> [Either (Maybe TaskLost) a]
asLosses = map (either (Left . fromException) Right)

allBut :: TaskLost -> [Either (Maybe TaskLost) Int]
allBut loss = [if square == 49 then Left (Just loss) else Right square | square <- squares]

withRestarts :: [Case]
withRestarts =
  [ ("workPool runs only the lost task again", (workPool (function 2 "pool") numbers `yields` squares) >> tickedOnce "pool" 3 numbers),
    ( "mapReduce counts each result once, and so does its progress",
      do
        reports <- newIORef []
        mapReduceWith (\(Progress done _) -> modifyIORef reports (done :)) (function 1 "sum") (static (+)) 0 numbers `yields` sum squares
        readIORef reports `yields` [20, 19 .. 0]
        tickedOnce "sum" 2 numbers
    ),
    ("parMap deals a lost hand again", parMap (function 1 "map") [0 .. 499] `yields` map (^ (2 :: Int)) [0 .. 499]),
    ( "divideAndConquer runs only the lost part again",
      do
        divideAndConquer 3 (static halve) (static (const concat)) (0, 7) `yields` take 8 squares
        tickedOnce "halve" 2 [0 .. 7]
    ),
    ("a ring is run again", ring (static passOn) [5, 6, 7] `yields` [49, 25, 36]),
    ( "a journal gets each result once",
      do
        path <- (++ "/journal") . head <$> getArgs
        workPoolWith (Just (Journal path "squares")) (const (pure ())) (function 1 "journal") numbers `yields` squares
        readJournal path numbers `yields` zip numbers squares
    ),
    ( "a task in IO is not run again unasked",
      do
        workPoolIO (action 1 "io") numbers `throws` lostSeven "io" 1
        parMapIO (action 1 "dealt") numbers `throws` lostSeven "dealt" 1
        (asLosses <$> trySweep defaultSweep (action 1 "once") numbers) `yields` allBut (lostSeven "once" 1)
        mapM ticks ["io-7", "dealt-7", "once-7"] `yields` [1, 1, 1]
    ),
    ( "a task in IO is run again if it is repeatable, or has retries left",
      do
        mapReduceIO (repeatable (action 2 "allowed")) (static (+)) 0 numbers `yields` sum squares
        sweep defaultSweep {retries = 1} (action 1 "retried") numbers `yields` squares
        sweep defaultSweep {retries = 1} (action 2 "spent") numbers `throws` lostSeven "spent" 2
    ),
    ( "a task that kills three workers fails by name, and the others finish",
      do
        (asLosses <$> trySweep defaultSweep (repeatable (action 99 "bad")) numbers) `yields` allBut (lostSeven "bad" 3)
        tickedOnce "bad" 3 numbers
    ),
    ( "no one task is named for the loss of a whole hand",
      parMapIO (action 1 "whole") [0 .. 499] `throws` TaskLost (Just "whole") Nothing [137]
    ),
    ( "parMap finds the bad task in a hand",
      (parMap (function 99 "hand") [0 .. 499] `throws` lostSeven "hand" 3) >> (ticks "hand-7" `yields` 3)
    ),
    ( "a restarted worker takes work from a pool that is running",
      (sort . nub <$> workPoolIO (repeatable (static meet)) [0 .. 2]) `yields` [2, 3, 4]
    )
  ]

halve :: (Int, Int) -> Either [Int] [(Int, Int)]
halve (low, high)
  | low == high = Left [unsafePerformIO (dieOnFirst 1 "halve" low)]
  | otherwise = let middle = (low + high) `div` 2 in Right [(low, middle), (middle + 1, high)]

passOn :: Int -> [Int] -> (Int, [Int])
passOn number before = (sum (take 1 before), [unsafePerformIO (dieOnFirst 1 "ring" number)])

-- | Ends only when three run at once, which takes every worker.
meet :: Int -> IO Pe
meet number = do
  when (number == 0) (tick "meet-first" >>= \runs -> when (runs == 1) die)
  tick "met" >> awaitTicks "met" 3 >> thisPe

onOneWorker :: [Case]
onOneWorker =
  [ ( "a task that is lost beside another pool's bad one is not blamed",
      concurrently [asLosses <$> trySweep defaultSweep (repeatable task) [()] | task <- [named "culprit" (static culprit), static bystander]]
        `yields` [[Left (Just (TaskLost (Just "culprit") (Just 0) [137, 137, 137]))], [Right ()]]
    )
  ]

-- | Each does what it can to be running beside the other.
culprit, bystander :: () -> IO ()
culprit () = tick "culprit" >>= \runs -> (if runs < 3 then awaitTicks "bystander" runs else threadDelay 100000) >> die
bystander () = tick "bystander" >>= \runs -> if runs < 3 then hang else threadDelay 300000

-- | PEs 2 and 4 are left at first.
withNoWorkerLeft :: [Case]
withNoWorkerLeft =
  [ ( "the main PE takes over when the last worker is lost",
      (workPool (function 2 "last") numbers `yields` squares) >> (((> 0) <$> ticks "on-main") `yields` True)
    )
  ]

onTwoWorkersForGood :: [Case]
onTwoWorkersForGood =
  [ ( "a task that has crashed every worker is kept from the main PE",
      do
        let task = repeatable (named "crash" (static (\number -> number * number <$ when (number == 7) crash)))
        (asLosses <$> trySweep defaultSweep task numbers) `yields` allBut (TaskLost (Just "crash") (Just 7) [70, 70])
    )
  ]

ringOnTwoWorkersForGood :: [Case]
ringOnTwoWorkersForGood =
  [ ( "a ring that has crashed every worker is kept from the main PE",
      peCount >>= \lastPe -> ring (static (\() -> const (unsafePerformIO crash, [()]))) [()] `throws` PeLost lastPe
    )
  ]
