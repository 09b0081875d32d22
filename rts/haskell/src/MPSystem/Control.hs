{-# OPTIONS_GHC -Wno-orphans #-}

-- | Watching and cancelling processes, with the names and meanings of the @async@ package, and
-- dropping remote data.
module MPSystem.Control
  ( poll,
    pollSTM,
    waitCatch,
    waitAny,
    awaitWithin,
    cancel,
    AsyncCancelled (..),
    withProcess,
    race,
    discard,
  )
where

import Control.Applicative ((<|>))
import Control.Concurrent.Async (AsyncCancelled (..))
import Control.Concurrent.STM (STM, atomically, retry)
import Control.Exception (SomeException, bracket, throwIO, uninterruptibleMask_)
import Control.Monad (join, when)
import Data.Foldable (asum)
import Data.Maybe (isJust)
import MPSystem.Backend (JobError (..))
import MPSystem.Closure
import MPSystem.Node (awaitJob)
import MPSystem.Process
import MPSystem.Remote (discard)
import MPSystem.Sendable
import System.Timeout (timeout)

instance Eq (Future a) where
  one == other = identity one == identity other

-- | How the process has ended, or 'Nothing' if it has not.
poll :: Future a -> IO (Maybe (Either SomeException a))
poll = atomically . pollSTM

ended :: Future a -> STM ()
ended future = pollSTM future >>= maybe retry (const (pure ()))

-- | Waits for the first to end, and throws if that one has failed. The others run on.
waitAny :: [Future a] -> IO (Future a, a)
waitAny futures = do
  when (null futures) (throwIO (JobError "waitAny was given no futures"))
  first <- awaitJob (asum [future <$ ended future | future <- futures])
  (,) first <$> await first

-- | As 'await', but gives 'Nothing' after the given number of microseconds. The process runs on. A
-- negative limit is none.
awaitWithin :: Int -> Future a -> IO (Maybe a)
awaitWithin limit future = do
  _ <- timeout limit (awaitJob (ended future))
  done <- isJust <$> poll future
  if done then Just <$> await future else pure Nothing

-- | Throws 'AsyncCancelled' to the process, and returns once it has ended, its handlers included.
-- 'await' then throws that too. Processes that it has spawned run on, unless it used 'withProcess'.
cancel :: Future a -> IO ()
cancel future = cancelAll [future]

-- | As @withAsync@: @withProcess (spawn closure) use@ cancels the process when @use@ ends.
withProcess :: IO (Future a) -> (Future a -> IO b) -> IO b
withProcess start = bracket start (uninterruptibleMask_ . cancel)

-- | Runs two actions, each on the next PE. Gives the result or throws the exception of the first to
-- end, once the other has been cancelled.
race :: (Sendable a, Sendable b) => Closure (IO a) -> Closure (IO b) -> IO (Either a b)
race one other =
  withProcess (spawnIO one) $ \left -> withProcess (spawnIO other) $ \right ->
    join . atomically $
      (Left <$> await left) <$ ended left <|> (Right <$> await right) <$ ended right
