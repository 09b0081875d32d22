{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE StaticPointers #-}

-- | A process on every PE, each with a port that all the others know.
module MPSystem.Group (Rendezvous, runGroup, joinGroup) where

import Control.Concurrent (newEmptyMVar, putMVar, takeMVar)
import Control.Exception (bracket)
import Control.Monad (forM_, when)
import Data.Binary (Binary)
import Data.IORef (atomicModifyIORef', newIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import MPSystem.Backend (Pe)
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Port
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable

-- | The port to which each member gives its own, and another for the answer.
newtype Rendezvous = Rendezvous Ref
  deriving (Binary)

instance Encodable Rendezvous

instance Sendable Rendezvous where codec = static Codec

-- | Runs a member on each PE, as 'runOnEach' does. Each must call 'joinGroup' once.
runGroup :: Sendable a => (Pe -> Closure (Rendezvous -> IO a)) -> IO [a]
runGroup member = do
  pes <- allPes
  count <- peCount
  arrived <- newIORef (0, mempty)
  let enrol (port, reply) = do
        (size, members) <- atomicModifyIORef' arrived $ \(n, known) ->
          let now = (n + 1, IntMap.insert (home port) (port, reply) known) in (now, now)
        when (size == count) . forM_ members $ \(_, each) -> post (Port each) (fst <$> members)
  bracket (openPort enrol) closePort $ \(Port rendezvous) ->
    runOnEach [(pe, member pe <@> Rendezvous rendezvous) | pe <- pes]

-- | The handler may be called before the action has started.
joinGroup :: Binary m => Rendezvous -> (m -> IO ()) -> (IntMap (Port m) -> IO a) -> IO a
joinGroup (Rendezvous rendezvous) handler action = do
  members <- newEmptyMVar
  bracket (openPort handler) closePort $ \(Port own) ->
    bracket (openPortOnce (putMVar members)) closePort $ \(Port reply) -> do
      post (Port rendezvous) (own, reply)
      action . fmap Port =<< takeMVar members
