{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Work pools for long runs: they report their progress, and can resume from a journal.
module MPSystem.Pool (workPoolWith, mapReduceWith, Journal (..), JournalError (..)) where

import Control.Concurrent.Async (waitCatchSTM, withAsync)
import Control.Concurrent.STM
import Control.Exception (bracket, throwIO)
import Control.Monad (void, (<=<))
import Data.Binary (Binary)
import Data.Binary.Get (runGetOrFail)
import qualified Data.ByteString.Lazy as Lazy
import qualified Data.IntMap.Strict as IntMap
import MPSystem.Closure
import MPSystem.Farm
import MPSystem.Journal
import MPSystem.Port
import MPSystem.Progress
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Skeletons

-- | As 'MPSystem.workPool'. The callback runs in the caller's thread, at the start and after each
-- task. With a journal, each result is recorded as it comes, and those that are there already are
-- not worked out again. It throws 'JournalError' if the file is not this job's journal or is in use.
workPoolWith ::
  forall a b. (Sendable a, Sendable b) => Maybe Journal -> (Progress -> IO ()) -> Closure (a -> b) -> [a] -> IO [b]
workPoolWith journal report function tasks = withRecords $ \recorded record -> do
  let remaining = [task | task@(index, _) <- zip [0 ..] tasks, index `IntMap.notMember` recorded]
      progress done = report (Progress done (Just count))
      keep (done, results) (index, bytes) = do
        () <- record index bytes
        progress (done + 1)
        let more = IntMap.insert index (decodeValue bytes) results
        more `seq` pure (done + 1, more)
      farm port = foldOnEveryPe (static solve `apply` codec @b `apply` function <@> port) () remaining
  progress (IntMap.size recorded)
  IntMap.elems . snd . snd <$> foldArrivals keep (IntMap.size recorded, recorded) (void . farm)
  where
    count = length tasks
    withRecords use = case journal of
      Nothing -> use mempty (\_ _ -> pure ())
      Just file -> withJournal file (map inFormat1 (arguments function) ++ map encodeValue tasks) count decodeWhole use
    decodeWhole bytes = case runGetOrFail getValue bytes of
      Right (rest, _, value) | Lazy.null rest -> Just value
      _ -> Nothing

solve :: Codec b -> (a -> b) -> Ref -> () -> (Int, a) -> IO ()
solve Codec function port () (index, task) = post (Port port) (index, encodeValue (function task))

-- | As 'MPSystem.mapReduce', with a callback as for 'workPoolWith'. The list is read lazily, so its
-- length is not reported.
mapReduceWith ::
  (Sendable a, Sendable b) => (Progress -> IO ()) -> Closure (a -> b) -> Closure (b -> b -> b) -> b -> [a] -> IO b
mapReduceWith report function combine identity inputs = do
  report (Progress 0 Nothing)
  fmap fst . foldArrivals (\done () -> done + 1 <$ report (Progress (done + 1) Nothing)) 0 $ \port ->
    mapReduceNoting (static (\ref -> post (Port ref) ()) <@> port) function combine identity inputs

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
