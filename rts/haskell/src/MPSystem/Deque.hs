{-# LANGUAGE BangPatterns #-}

-- | The tasks that one worker has spawned and nobody has started. The worker takes the newest, and
-- a thief the oldest that it may. Depths never fall from the oldest to the newest.
module MPSystem.Deque (Deque, Depth, newDeque, push, popBelow, steal, noteReturn, hasTasksAway) where

import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Maybe (isJust)
import Data.Sequence (Seq (..))
import qualified Data.Sequence as Seq
import MPSystem.Ref (Ref)

-- | The root's is 1.
type Depth = Int

data Entry a = Entry {depthOf :: !Depth, _task :: !a}

data State a = State
  { older :: !(Seq (Entry a)),
    -- | Those since the last theft, newest first. Most never leave this list, which is far cheaper.
    newer :: ![Entry a],
    -- | How many of each depth have been stolen and have not returned.
    away :: !(IntMap Int),
    -- | The thieves that were refused, and the depth below which each wants a task.
    refused :: !(Map Ref Depth)
  }

newtype Deque a = Deque (IORef (State a))

newDeque :: IO (Deque a)
newDeque = Deque <$> newIORef (State mempty [] mempty mempty)

-- | Gives the refused thieves that could take it, and forgets them.
push :: Deque a -> Depth -> a -> IO [Ref]
push (Deque ref) depth task = atomicModifyIORef' ref $ \state ->
  let !entry = Entry depth task
      more = state {newer = entry : newer state}
      (able, others) = Map.partition (< depth) (refused state)
   in if Map.null (refused state) then (more, []) else (more {refused = others}, Map.keys able)

-- | For the worker. No other thread adds a task, so a plain read is enough to find none.
popBelow :: Deque a -> Depth -> IO (Maybe a)
popBelow (Deque ref) depth = do
  now <- readIORef ref
  if isJust (snd (pop now)) then atomicModifyIORef' ref pop else pure Nothing
  where
    pop state = case (older state, newer state) of
      (_, Entry its task : rest) | its > depth -> (state {newer = rest}, Just task)
      (rest :|> Entry its task, []) | its > depth -> (state {older = rest}, Just task)
      _ -> (state, Nothing)
    {-# INLINE pop #-}

steal :: Deque a -> Ref -> Depth -> IO (Maybe (Depth, a))
steal (Deque ref) thief depth = atomicModifyIORef' ref $ \state ->
  let queued = older state <> Seq.fromList (reverse (newer state))
   in case Seq.spanl ((<= depth) . depthOf) queued of
        (above, Entry its task :<| below) ->
          (State (above <> below) [] (IntMap.insertWith (+) its 1 (away state)) (refused state), Just (its, task))
        _ -> (State queued [] (away state) (Map.insert thief depth (refused state)), Nothing)

noteReturn :: Deque a -> Depth -> IO ()
noteReturn (Deque ref) depth = atomicModifyIORef' ref $ \state ->
  (state {away = IntMap.update (\count -> if count > 1 then Just (count - 1) else Nothing) depth (away state)}, ())

hasTasksAway :: Deque a -> Depth -> IO Bool
hasTasksAway (Deque ref) depth = IntMap.member depth . away <$> readIORef ref
