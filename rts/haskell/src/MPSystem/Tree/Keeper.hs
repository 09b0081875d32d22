{-# LANGUAGE StaticPointers #-}

-- | Runs a tree of tasks in a job that survives its workers. A thief that held a large subtree would
-- take too much with it, so here the caller keeps a ledger of the tree and hands out its tasks.
module MPSystem.Tree.Keeper (keepTree) where

import Control.Applicative ((<|>))
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad (forever, when)
import Data.Maybe (fromMaybe)
import MPSystem.Backend
import MPSystem.Closure
import MPSystem.Crew
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Port
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Task
import MPSystem.Tree.Ledger
import MPSystem.Tree.Protocol (pack)
import MPSystem.Tree.Worker

-- | The first argument wraps the wait, and is given a way to count the tasks that have been run.
keepTree :: Sendable a => (IO Int -> IO a -> IO a) -> Closure (Task a) -> IO a
keepTree watching root = do
  ledger <- newTVarIO =<< newLedger <$> freshRef <*> evaluate (force (pack root))
  watching (tasksBegun <$> readTVarIO ledger) . withCrew (shift ledger) $
    either throwIO (evaluate . decodeValue) =<< awaitJob (maybe retry pure . verdict =<< readTVar ledger)

-- | Gives the life one order at a time, until it is lost.
shift :: TVar Ledger -> Life -> IO ()
shift ledger life = do
  node <- theNode
  address <- newEmptyTMVarIO
  let takeIn = atomically . either (putTMVar address) (modifyTVar' ledger . hear life)
  bracket (openPort takeIn) closePort $ \(Port reports) ->
    bracket (spawnIn life (static workOnTree <@> reports)) (uninterruptibleMask_ . cancelAll . pure) $ \worker -> do
      let unlessEnded wait = atomically (Left <$> fateOf worker <|> Right <$> wait) >>= either (throwIO . Ended) pure
          next = do
            mayStart <- takesTasks node life
            (assignment, after) <- maybe retry pure . assign (2 * nodePeCount node) mayStart life =<< readTVar ledger
            let allowed = mayRunIn life (deathsSoFar assignment)
            (assignment, allowed) <$ (writeTVar ledger $! if allowed then after else condemn life after)
          carryOut orders (assignment, allowed) = booking life (deathsSoFar assignment) $ do
            when allowed (post (Port orders) (mayKeepChildren assignment, order assignment))
            unlessEnded (check . not . isBusy life =<< readTVar ledger)
      handle finish $ unlessEnded (readTMVar address) >>= \orders -> forever (carryOut orders =<< unlessEnded next)
  where
    finish (Ended fate) = case fate of
      Left cause -> atomically (modifyTVar' ledger (lose life (fromMaybe 0 cause)))
      Right outcome -> either throwIO pure outcome

-- | The 'fateOf' a shift's worker.
newtype Ended = Ended (Either Cause (Either SomeException ()))
  deriving (Show)

instance Exception Ended
