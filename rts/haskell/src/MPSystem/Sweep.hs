{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | The work pool whose results come back one by one, so that each can be recorded or can fail.
module MPSystem.Sweep (Sweep (..), defaultSweep, sweep, trySweep, TimedOut (..)) where

import Control.Concurrent.Async (waitCatch, withAsync)
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad (forM_, void, (>=>))
import Data.Binary (Binary (..))
import qualified Data.ByteString.Lazy as Lazy
import qualified Data.IntMap.Strict as IntMap
import Data.Maybe (fromMaybe)
import GHC.Generics (Generic)
import MPSystem.Closure
import MPSystem.Constraint
import MPSystem.Failure
import MPSystem.Farm
import MPSystem.Journal
import MPSystem.Node (survives)
import MPSystem.Port
import MPSystem.Process (inSpan)
import MPSystem.Progress
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Supervisor
import System.Exit (ExitCode)
import System.Timeout (timeout)

-- | How to run a pool. Change the fields of 'defaultSweep' that you need.
data Sweep = Sweep
  { -- | Each result is recorded there as it comes, and those that are there already are not worked
    -- out again. A failure is not recorded, so the next run tries that task again.
    journal :: Maybe Journal,
    -- | It runs in the caller's thread, at the start and after each task.
    onProgress :: Progress -> IO (),
    -- | How many more attempts a task gets after one that fails. They run on the same PE, unless
    -- that is lost.
    retries :: Int,
    -- | For each attempt, in microseconds, which count as for 'timeout'.
    timeLimit :: Maybe Int
  }

-- | No journal, no reports, no retries and no limit.
defaultSweep :: Sweep
defaultSweep = Sweep Nothing (const (pure ())) 0 Nothing

-- | The failure of an attempt that passed this limit. It keeps its type on every PE.
newtype TimedOut = TimedOut Int
  deriving (Eq, Generic, Binary)

instance Show TimedOut where
  show (TimedOut limit) = "the task passed its time limit of " ++ show limit ++ " microseconds"

instance Sendable TimedOut where codec = static Codec

instance Exception TimedOut where toException = travelling (static Dict)

-- | A work pool for tasks in 'IO'. The first task to fail for good stops the others, and this throws
-- its exception. It throws 'JournalError' if the journal is not this job's, was written by another
-- program, or is in use.
sweep :: (Sendable a, Sendable b) => Sweep -> Closure (a -> IO b) -> [a] -> IO [b]
sweep how action tasks = mapM (either throwIO pure) =<< run True how action tasks

-- | As 'sweep', but carries on, and gives each task's result or the failure of its last attempt.
trySweep :: (Sendable a, Sendable b) => Sweep -> Closure (a -> IO b) -> [a] -> IO [Either SomeException b]
trySweep = run False

type Answer = (Int, Either Failure Lazy.ByteString)

run :: forall a b. (Sendable a, Sendable b) => Bool -> Sweep -> Closure (a -> IO b) -> [a] -> IO [Either SomeException b]
run stopsAtFailure how action tasks = withRecords $ \recorded record -> do
  surviving <- survives
  let remaining = [task | task@(index, _) <- zip [0 ..] tasks, index `IntMap.notMember` recorded]
      progress done = onProgress how (Progress done (Just count))
      keep ticks outcomes ((index, outcome) :: Answer) = do
        forM_ outcome (record index)
        postAsIs (Port ticks) ()
        pure (IntMap.insert index (either (\(Failure cause) -> Left cause) ((Right $!) . decodeValue) outcome) outcomes)
      attempts = static attempt `apply` codec @b <@> retries how <@> timeLimit how <@> spanName `apply` action
      spanName = if surviving then Nothing else nameOf action -- the supervisor makes its own
      farm port
        | surviving = supervise (retries how) ((static orThrow `apply` attempts) `standingIn` action) (pass port) () (map pure remaining)
        | otherwise = void (foldOnEveryPe (static solve <@> stopsAtFailure `apply` attempts <@> port) () remaining)
      pass port () = answerWith stopsAtFailure (pure . Failure) port
  progress (IntMap.size recorded)
  -- In two threads, so that a slow report keeps no result out of the journal.
  fmap fst . foldArrivals (\done () -> done + 1 <$ progress (done + 1)) (IntMap.size recorded) $ \ticks ->
    IntMap.elems . snd <$> foldArrivals (keep ticks) (Right <$> recorded) farm
  where
    count = length tasks
    withRecords use = case journal how of
      Nothing -> use mempty (\_ _ -> pure ())
      Just file -> withJournal file action tasks use

solve :: Bool -> (a -> IO (Either SomeException Lazy.ByteString)) -> Ref -> () -> (Int, a) -> IO ()
solve stopsAtFailure attempts port () (index, task) = answerWith stopsAtFailure describe port index =<< attempts task

orThrow :: (a -> IO (Either SomeException b)) -> a -> IO b
orThrow attempts task = attempts task >>= either (describe >=> \(Failure cause) -> throwIO cause) pure

answerWith :: Bool -> (SomeException -> IO Failure) -> Ref -> Int -> Either SomeException Lazy.ByteString -> IO ()
answerWith stopsAtFailure asFailure port index = either failed (answer . Right)
  where
    answer outcome = postAsIs (Port port :: Port Answer) (index, outcome)
    failed cause
      | stopsAtFailure = throwIO cause
      | otherwise = answer . Left =<< asFailure cause

-- | Each attempt has its own thread, so whatever it throws or catches is its own affair.
attempt :: Codec b -> Int -> Maybe Int -> Maybe String -> (a -> IO b) -> a -> IO (Either SomeException Lazy.ByteString)
attempt Codec left limit name action task = do
  let microseconds = fromMaybe (-1) limit
  outcome <- withAsync (inSpan name (evaluate . force . encodeValue =<< action task)) (timeout microseconds . waitCatch)
  case fromMaybe (Left (toException (TimedOut microseconds))) outcome of
    Left cause
      | Just (exit :: ExitCode) <- fromException cause -> throwIO exit
      | left > 0 -> attempt Codec (left - 1) limit name action task
    final -> pure final
