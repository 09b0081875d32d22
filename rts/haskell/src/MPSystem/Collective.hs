-- | Code that runs on every PE at once, and steps that all take together.
--
-- > onEveryPe (static (\team -> thisPe >>= allReduce team (+)))
--
-- "MPSystem.Team" has more steps.
module MPSystem.Collective (Team, onEveryPe, barrier, broadcast, allReduce) where

import Control.Applicative ((<|>))
import Control.Exception (throwIO)
import MPSystem.Backend (JobError (..), Pe)
import MPSystem.Sendable
import MPSystem.Step

-- | Returns once every PE has called it.
barrier :: Team -> IO ()
barrier team = combineAll "barrier" team const ()

-- | Gives every PE the value of the given one. The others' values are not evaluated.
broadcast :: Sendable a => Team -> Pe -> a -> IO a
broadcast team root value =
  combineAll ("broadcast from PE " ++ show root) team (<|>) (if self team == root then Just value else Nothing)
    >>= maybe (throwIO (JobError ("there is no PE " ++ show root ++ " to broadcast from"))) pure

-- | Combines the PEs' values in their order, so the function need only be associative. Every PE gets
-- the same result.
allReduce :: Sendable a => Team -> (a -> a -> a) -> a -> IO a
allReduce = combineAll "allReduce"
