-- | This process's place in the running job.
module MPSystem.Node
  (Node (..), nodePe, joinJob, leaveJob, theNode, thisLife, thisPe, peCount, allPes, survives, theRoster, upLives, nextPe, endJob, awaitJob)
where

import Control.Applicative (optional)
import Control.Concurrent.STM (STM, TMVar, TVar, atomically, newEmptyTMVarIO, newTVarIO, readTVarIO, tryPutTMVar)
import Control.Exception (SomeException, throwIO)
import Control.Monad (void, when)
import Data.IORef (IORef, atomicModifyIORef', atomicWriteIORef, newIORef, readIORef)
import Data.Maybe (isJust, mapMaybe)
import MPSystem.Backend
import MPSystem.CommThread
import MPSystem.Roster
import System.IO.Unsafe (unsafePerformIO)

data Node = Node
  { nodeLife :: Life,
    nodePeCount :: Int,
    nodeBackend :: Backend,
    nodeSurvives :: Bool,
    nodeRoster :: TVar Roster,
    nodeOutbox :: Outbox,
    -- | Where round-robin placement put the last process.
    nodeLastPlace :: IORef Pe,
    -- | The first reason to end: an exception, or none for a normal end or another PE's notice.
    nodeEnding :: TMVar (Maybe SomeException)
  }

nodePe :: Node -> Pe
nodePe = lifePe . nodeLife

current :: IORef (Maybe Node)
current = unsafePerformIO (newIORef Nothing)
{-# NOINLINE current #-}

-- | As 'start'.
joinJob :: Maybe String -> IO (Backend, Node)
joinJob choice = do
  -- A second start would wait for ever for the other PEs to make theirs.
  readIORef current >>= mapM_ (const (throwIO (JobError "runJob may be called only once")))
  backend <- start choice
  (pe, count) <- whoAmI backend
  life <- ownLife backend
  node <-
    Node life count backend <$> isSurviving backend <*> newTVarIO (newRoster life)
      <*> newOutbox backend <*> newIORef pe <*> newEmptyTMVarIO
  (backend, node) <$ atomicWriteIORef current (Just node)

-- | Allows another job.
leaveJob :: IO ()
leaveJob = atomicWriteIORef current Nothing

theNode :: IO Node
theNode = do
  node <- readIORef current >>= maybe (throwIO (JobError "MPSystem was used outside runJob")) pure
  node <$ refuseChild node

-- | A child has no communication thread, so nothing that it sends would leave, and nothing would come.
refuseChild :: Node -> IO ()
refuseChild node = do
  forked <- isForked (nodeBackend node)
  when (forked /= 0) $
    throwIO (JobError "MPSystem was used in a child made by fork, which is no part of the job")

-- | As 'atomically', for a transaction that waits for something from the job.
awaitJob :: STM a -> IO a
awaitJob transaction = atomically (optional transaction) >>= maybe wait pure
  where
    wait = readIORef current >>= mapM_ refuseChild >> atomically transaction

thisLife :: IO Life
thisLife = nodeLife <$> theNode

-- | The PE that runs the caller.
thisPe :: IO Pe
thisPe = nodePe <$> theNode

-- | The number of PEs in the job.
peCount :: IO Int
peCount = nodePeCount <$> theNode

-- | Every PE, from 1 up.
allPes :: IO [Pe]
allPes = enumFromTo mainPe <$> peCount

-- | Whether the job goes on when a worker is lost.
survives :: IO Bool
survives = nodeSurvives <$> theNode

theRoster :: IO Roster
theRoster = readTVarIO . nodeRoster =<< theNode

upLives :: IO [Life]
upLives = mapMaybe . upLife <$> theRoster <*> allPes

-- | Round-robin, among those that are up.
nextPe :: IO Pe
nextPe = do
  node <- theNode
  roster <- readTVarIO (nodeRoster node)
  let after pe = pe `mod` nodePeCount node + 1
  atomicModifyIORef' (nodeLastPlace node) $ \pe ->
    let next = until (isJust . upLife roster) after (after pe) in (next, next)

endJob :: Node -> Maybe SomeException -> IO ()
endJob node = void . atomically . tryPutTMVar (nodeEnding node)
