{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | What the work pools have in common.
module MPSystem.Farm (foldOnEveryPe, foldArrivals, inIO, asTask, standingIn) where

import Control.Concurrent (yield)
import Control.Concurrent.Async (concurrently, waitCatchSTM, withAsync)
import Control.Concurrent.STM
import Control.Exception (bracket, evaluate, onException, throwIO)
import Control.Monad ((<=<))
import Data.Binary (Binary)
import Data.Typeable (Typeable)
import MPSystem.Channel
import MPSystem.Closure
import MPSystem.Node (allPes)
import MPSystem.Port
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Thread (cancellable)

-- | Every PE folds over the tasks that it draws from one channel.
foldOnEveryPe :: forall a s. (Sendable a, Sendable s) => Closure (s -> a -> IO s) -> s -> [a] -> IO [s]
foldOnEveryPe step initial tasks = do
  pes <- allPes
  bracket (newChannel (2 * length pes)) (abandon . snd) $ \(pool, source) -> do
    let worker = static drawTasks `apply` codec @a `apply` step <@> initial <@> source
        feed = mapM_ (send pool) tasks >> close pool
    fst <$> concurrently (runOnEach [(pe, worker) | pe <- pes]) feed

drawTasks :: Codec a -> (s -> a -> IO s) -> s -> Receiver a -> IO s
drawTasks Codec step initial source = cancellable (`go` initial) `onException` dropRequest source
  where
    -- On the pool's own PE, the yield lets it be refilled and other PEs be served between tasks.
    go heed state = yield >> heed >> receive source >>= maybe (pure state) (go heed <=< evaluate <=< step state)

-- | Folds over what is posted to the port while the action runs. Even if that fails, what has come
-- is folded first.
foldArrivals :: Binary m => (s -> m -> IO s) -> s -> (Ref -> IO a) -> IO (a, s)
foldArrivals step initial action = do
  queue <- newTQueueIO
  bracket (openPort (atomically . writeTQueue queue)) closePort $ \(Port port) ->
    withAsync (action port) $ \running ->
      let go state =
            atomically ((Right <$> readTQueue queue) `orElse` (Left <$> waitCatchSTM running))
              >>= either (either throwIO (\result -> pure (result, state))) ((go $!) <=< step state)
       in go initial

inIO :: (Typeable a, Typeable b) => Closure (a -> b) -> Closure (a -> IO b)
inIO function = repeatable (namedAfter function (static (pure .) `apply` function))

-- | Each call evaluates its result fully, within a span of the closure's name.
asTask :: forall a b. (Typeable a, Sendable b) => Closure (a -> IO b) -> Closure (a -> IO b)
asTask action = static task `apply` codec @b <@> nameOf action `apply` action

-- | Gives this library's wrapper the name of the user's action, and its leave to be run again.
standingIn :: Closure a -> Closure b -> Closure a
standingIn wrapper users = (if isRepeatable users then repeatable else id) (namedAfter users wrapper)

task :: Codec b -> Maybe String -> (a -> IO b) -> a -> IO b
task Codec name action input = inSpan name ((pure $!!) =<< action input)
