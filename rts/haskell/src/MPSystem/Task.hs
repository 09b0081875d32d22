{-# LANGUAGE DeriveFunctor #-}
{-# LANGUAGE ExistentialQuantification #-}

-- | Tasks that spawn tasks and wait for them, whoever schedules them.
module MPSystem.Task (Task (..), Scheduler (..), Child (..), Promise, spawnTask, awaitTask, mapTasks) where

import Control.Exception (throwIO)
import Control.Monad (ap)
import Control.Monad.IO.Class (MonadIO (..))
import Data.IORef (IORef, newIORef, readIORef)
import Data.Maybe (isJust)
import MPSystem.Backend (JobError (..))
import MPSystem.Closure
import MPSystem.Deque (Depth)
import MPSystem.Sendable

-- | A computation that may spawn tasks. It ends only when all that it has spawned have.
newtype Task a = Task {under :: Scheduler -> Depth -> IO a}
  deriving (Functor)

-- | What the task at a depth may ask for.
data Scheduler = Scheduler
  { -- | From 'MPSystem.Thread.cancellable'.
    heed :: IO (),
    -- | Gives a number for 'workFor'.
    adopt :: Depth -> Child -> IO Int,
    -- | Returns when the condition shows that child's result, or when none can come.
    workFor :: Depth -> Int -> IO Bool -> IO ()
  }

instance Applicative Task where
  pure value = Task (\_ _ -> pure value)
  (<*>) = ap

instance Monad Task where
  task >>= next = Task $ \scheduler depth -> under task scheduler depth >>= \value -> under (next value) scheduler depth

instance MonadIO Task where
  liftIO action = Task (\scheduler _ -> action <* heed scheduler)

-- | The result of a child, for the task that spawned it.
data Promise a = Promise !Int !(IORef (Maybe a))

data Child = forall a. Sendable a => Child (Closure (Task a)) (IORef (Maybe a))

-- | Offers a child to the other PEs. Its result is evaluated fully if it travels, and otherwise only
-- as 'seq' would, so make it strict.
spawnTask :: Sendable a => Closure (Task a) -> Task (Promise a)
spawnTask task = Task $ \scheduler depth -> do
  promise <- newIORef Nothing
  number <- adopt scheduler depth (Child task promise)
  pure $! Promise number promise

-- | Runs this task's children, the latest first, or helps other PEs, until the result is there.
awaitTask :: Promise a -> Task a
awaitTask (Promise number promise) = Task $ \scheduler depth -> do
  workFor scheduler depth number (isJust <$> readIORef promise)
  readIORef promise >>= maybe (throwIO (JobError "a promise was awaited outside the task that made it")) pure

-- | Spawns a child for each element, and waits for them all.
mapTasks :: (Sendable a, Sendable b) => Closure (a -> Task b) -> [a] -> Task [b]
mapTasks function elements = mapM awaitTask =<< mapM (spawnTask . (function <@>)) elements
