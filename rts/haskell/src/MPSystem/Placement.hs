-- | Where the work on each part of resident data runs: on the part's own PE, or on a stand-in if that
-- is gone.
module MPSystem.Placement (onEachPart) where

import Control.Concurrent.Async (mapConcurrently)
import Control.Exception (evaluate, throwIO)
import Control.Monad (when)
import Data.Maybe (mapMaybe, maybeToList)
import MPSystem.Backend
import MPSystem.Closure
import MPSystem.Crew (booking)
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Process
import MPSystem.Roster
import MPSystem.Sendable

-- | Takes an action for each PE's part. One that is lost is run again if it is 'repeatable'.
onEachPart :: Sendable a => [Closure (IO a)] -> IO [a]
onEachPart actions = do
  work <- (`zip` actions) <$> allPes
  surviving <- survives
  if surviving && all (isRepeatable . snd) work then mapConcurrently (uncurry (persist [])) work else runOnEach work

persist :: Sendable a => Deaths -> Pe -> Closure (IO a) -> IO a
persist deaths part action = do
  life <- hostOf part
  when (isGuilty deaths || not (mayRunIn life deaths)) (throwIO (TaskLost (nameOf action) Nothing deaths))
  booking life deaths (tryIn life action)
    >>= either (\cause -> persist (deaths ++ maybeToList cause) part action) (either throwIO evaluate)

-- | The next worker stands in, so that a part stays where it was rebuilt.
hostOf :: Pe -> IO Life
hostOf part = do
  roster <- theRoster
  count <- peCount
  let own = comingLife roster part
      standIns = mapMaybe (upLife roster) ([part + 1 .. count] ++ [mainPe + 1 .. part - 1])
  pure (head ([own | not (hasEnded roster own)] ++ standIns ++ [mainLife]))
