{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | What the work pools have in common.
module MPSystem.Farm (foldOnEveryPe) where

import Control.Concurrent (yield)
import Control.Exception (evaluate, finally, handle, onException)
import Control.Monad (forM, (<=<))
import MPSystem.Channel
import MPSystem.Closure
import MPSystem.Node (allPes)
import MPSystem.Process
import MPSystem.Sendable

-- | Every PE folds over the tasks that it draws from one channel.
foldOnEveryPe :: forall a s. (Sendable a, Sendable s) => Closure (s -> a -> IO s) -> s -> [a] -> IO [s]
foldOnEveryPe step initial tasks = do
  pes <- allPes
  channel@(pool, _) <- newChannel (2 * length pes)
  workers <- forM pes $ \pe ->
    spawnIOAt pe (static drawTasks `apply` codec @a `apply` step <@> initial <@> channel)
  -- A worker that fails closes the channel, and its future says why.
  let feed = handle (\ChannelClosed -> pure ()) (mapM_ (send pool) tasks) `finally` close pool
  (feed >> mapM await workers) `onException` mapM_ requestCancel workers

drawTasks :: Codec a -> (s -> a -> IO s) -> s -> (Sender a, Receiver a) -> IO s
drawTasks Codec step initial (pool, source) = go initial `finally` close pool
  where
    -- On the pool's own PE, the yield lets it be refilled and other PEs be served between tasks.
    go state = yield >> receive source >>= maybe (pure state) (go <=< evaluate <=< step state)
