{-# LANGUAGE StaticPointers #-}

-- | Work pools for long runs: they report their progress, and can resume from a journal.
-- "MPSystem.Tasks" has those for tasks in 'IO'.
module MPSystem.Pool (workPoolWith, mapReduceWith, Journal (..), JournalError (..)) where

import MPSystem.Closure
import MPSystem.Farm
import MPSystem.Journal
import MPSystem.Port
import MPSystem.Progress
import MPSystem.Sendable
import MPSystem.Skeletons
import MPSystem.Sweep

-- | As 'MPSystem.workPool'. The callback runs in the caller's thread, at the start and after each
-- task. With a journal, each result is recorded as it comes, and those that are there already are
-- not worked out again. It throws 'JournalError' if the file is not this job's journal, was written by
-- another program, or is in use.
workPoolWith :: (Sendable a, Sendable b) => Maybe Journal -> (Progress -> IO ()) -> Closure (a -> b) -> [a] -> IO [b]
workPoolWith file callback = sweep defaultSweep {journal = file, onProgress = callback} . inIO

-- | As 'MPSystem.mapReduce', with a callback as for 'workPoolWith'. The list is read lazily, so its
-- length is not reported.
mapReduceWith ::
  (Sendable a, Sendable b) => (Progress -> IO ()) -> Closure (a -> b) -> Closure (b -> b -> b) -> b -> [a] -> IO b
mapReduceWith report function combine identity inputs = do
  report (Progress 0 Nothing)
  fmap fst . foldArrivals (\done () -> done + 1 <$ report (Progress (done + 1) Nothing)) 0 $ \port ->
    mapReduceNoting (static (\ref -> post (Port ref) ()) <@> port) (inIO function) combine identity inputs
