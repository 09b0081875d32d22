{-# LANGUAGE StaticPointers #-}

-- | Trees of tasks that lose workers.
module TreeCases (withRestarts, withNoWorkerLeft, sumRange) where

import Check
import Control.Exception (onException, try)
import Control.Monad (when)
import Control.Monad.IO.Class (liftIO)
import MPSystem
import MPSystem.Best
import MPSystem.Stealing
import MPSystem.Survival
import MPSystem.Tasks (named)
import Mortal

withRestarts :: [Case]
withRestarts =
  [ ( "only the lost leaf is run again",
      do
        runTask (static (\name -> sum <$> mapTasks (static leaf <@> 1 <@> name) [0 .. 19]) <@> "flat") `yields` 2470
        tickedOnce "flat" 2 [0 .. 19]
    ),
    ( "a lost parent finds the results of its children",
      do
        runTask (static forgetfulParent) `yields` 2470
        ticks "parent" `yields` 2
        tickedOnce "kept" 1 [0 .. 19]
    ),
    ( "a parent that spawns other children the second time gets their results, and the orphan is cancelled",
      (runTask (static fickleParent) `yields` [4, 9]) >> (ticks "orphan-cancelled" `yields` 1)
    ),
    ("a deep tree loses two workers", runTask (static sumRange <@> (static leaf <@> 2 <@> "deep") <@> (0, 999)) `yields` 332833500),
    ( "a bad task deep in a tree is named",
      do
        outcome <- try (runTask (static sumRange <@> (named "bad leaf" (static leaf) <@> 99 <@> "bad") <@> (0, 255)))
        outcome === Left (TaskLost (Just "bad leaf") Nothing [137, 137, 137])
        ticks "bad-7" `yields` 3
        ticks "on-main" `yields` 0
    ),
    ("an exception still ends the tree", runTask (static sumRange <@> static (pure . div 1) <@> (0, 99)) `failsWith` "divide by zero"),
    ( "the best value outlives the worker that found it, and a new life reads it",
      withBest (static (>)) (0 :: Int) (\best -> onPe 2 (static offerFive <@> best) >> kill 2 >> onPe 2 (static readBest <@> best)) `yields` (5, 5)
    )
  ]

withNoWorkerLeft :: [Case]
withNoWorkerLeft = [("the main PE runs a tree alone", runTask (static sumRange <@> static pure <@> (1, 100)) `yields` 5050)]

leaf :: Int -> String -> Int -> Task Int
leaf deaths name = liftIO . dieOnFirst deaths name

sumRange :: Closure (Int -> Task Int) -> (Int, Int) -> Task Int
sumRange each (low, high)
  | low == high = awaitTask =<< spawnTask (each <@> low)
  | otherwise = let middle = (low + high) `div` 2 in sum <$> mapTasks (static sumRange <@> each) [(low, middle), (middle + 1, high)]

forgetfulParent :: Task Int
forgetfulParent = do
  results <- mapTasks (static leaf <@> 0 <@> "kept") [0 .. 19]
  liftIO (tick "parent" >>= \runs -> when (runs == 1) die)
  pure (sum results)

fickleParent :: Task [Int]
fickleParent = do
  runs <- liftIO (tick "fickle")
  when (runs == 1) $ do
    _ <- awaitTask =<< spawnTask (static leaf <@> 0 <@> "fickle" <@> 1)
    _ <- spawnTask (static (liftIO ((tick "orphan" >> hang) `onException` tick "orphan-cancelled")))
    liftIO (awaitTicks "orphan" 1 >> die)
  mapTasks (static leaf <@> 0 <@> "fickle") [2, 3]

offerFive :: Best Int -> IO ()
offerFive best = improve best 5
