-- | Which lives take tasks in a job that survives its workers.
module MPSystem.Crew (withCrew, takesTasks, taskPes, mayRunAgain, booking) where

import Control.Applicative ((<|>))
import Control.Concurrent.Async (mapConcurrently_, race)
import Control.Concurrent.STM
import Control.Exception (bracket_)
import Control.Monad (forever, mfilter, unless)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Void (absurd)
import MPSystem.Backend
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Roster
import System.IO.Unsafe (unsafePerformIO)

-- | While the action runs, so does a shift for each life, from when that first takes tasks. A shift
-- returns when its life has ended.
withCrew :: (Life -> IO ()) -> IO a -> IO a
withCrew shift action = do
  node <- theNode
  let nextLife pe = do
        life <- maybe retry pure . (`upLife` pe) =<< readTVar (nodeRoster node)
        life <$ (check =<< takesTasks node life)
      serve pe = forever (shift =<< atomically (nextLife pe))
  either absurd id <$> race (forever (mapConcurrently_ serve [mainPe .. nodePeCount node])) action

takesTasks :: Node -> Life -> STM Bool
takesTasks node life = decide <$> readTVar (nodeRoster node)
  where
    decide roster = isUp roster life && (lifePe life /= mainPe || mainPe `elem` crew node roster)

-- | The main PE takes no tasks while a worker is up or expected, so that a bad task cannot end the job.
crew :: Node -> Roster -> [Pe]
crew node roster = [mainPe | not (nodeSurvives node) || null workers] ++ workers
  where
    workers = filter (not . hasEnded roster . comingLife roster) [mainPe + 1 .. nodePeCount node]

-- | Where to place tasks that cannot move, in any job.
taskPes :: IO [Pe]
taskPes = crew <$> theNode <*> theRoster

-- | Whether work that has been lost as a whole may go to 'taskPes' again. It may be what has crashed
-- the workers since it began, when the roster was as given.
mayRunAgain :: Roster -> IO Bool
mayRunAgain before = (\pes now -> pes /= [mainPe] || mayRunIn mainLife (statusesSince before now)) <$> taskPes <*> theRoster

-- | What all of this PE's pools have given to one life.
data Booking = Booking {beside, alone :: !Int}
  deriving (Eq)

bookings :: TVar (Map Life Booking)
bookings = unsafePerformIO (newTVarIO mempty)
{-# NOINLINE bookings #-}

-- | Around the running of a task. On its last chance it has the life to itself, so that it cannot be
-- blamed for what another does. On the caller's own PE, the other may be the task that called.
booking :: Life -> Deaths -> IO a -> IO a
booking life deaths action = do
  here <- thisPe
  if isOnLastChance deaths && lifePe life /= here
    then holding (\step now -> now {alone = alone now + step}) (patiently (none beside) (pure ()) >> action)
    else holding (\step now -> now {beside = beside now + step}) action
  where
    holding add = bracket_ (patiently (none alone) (change (add 1))) (atomically (change (add (-1))))
    none count = check . (== 0) . count =<< current
    unbooked = Booking 0 0
    current = Map.findWithDefault unbooked life <$> readTVar bookings
    change how = current >>= \now -> modifyTVar' bookings (Map.alter (const (mfilter (/= unbooked) (Just (how now)))) life)

-- | Takes the step when the condition holds, or else after a minute: tasks in 'IO' may wait for each other.
patiently :: STM () -> STM () -> IO ()
patiently condition step = do
  done <- atomically (True <$ (condition >> step) <|> pure False)
  unless done $ do
    late <- registerDelay 60000000
    atomically ((condition <|> (check =<< readTVar late)) >> step)
