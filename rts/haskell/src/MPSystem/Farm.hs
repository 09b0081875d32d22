{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | What the work pools have in common.
module MPSystem.Farm (foldOnEveryPe) where

import Control.Concurrent (yield)
import Control.Concurrent.Async (concurrently)
import Control.Exception (bracket, evaluate, onException)
import Control.Monad ((<=<))
import MPSystem.Channel
import MPSystem.Closure
import MPSystem.Node (allPes)
import MPSystem.Process
import MPSystem.Sendable

-- | Every PE folds over the tasks that it draws from one channel.
foldOnEveryPe :: forall a s. (Sendable a, Sendable s) => Closure (s -> a -> IO s) -> s -> [a] -> IO [s]
foldOnEveryPe step initial tasks = do
  pes <- allPes
  bracket (newChannel (2 * length pes)) (abandon . snd) $ \(pool, source) -> do
    let worker = static drawTasks `apply` codec @a `apply` step <@> initial <@> source
        feed = mapM_ (send pool) tasks >> close pool
    fst <$> concurrently (runOnEach [(pe, worker) | pe <- pes]) feed

drawTasks :: Codec a -> (s -> a -> IO s) -> s -> Receiver a -> IO s
drawTasks Codec step initial source = go initial `onException` dropRequest source
  where
    -- On the pool's own PE, the yield lets it be refilled and other PEs be served between tasks.
    go state = yield >> receive source >>= maybe (pure state) (go <=< evaluate <=< step state)
