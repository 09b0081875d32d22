-- | All of "MPSystem.Collective", and the steps that move much data. Their values go straight from PE
-- to PE, in pieces, so they may be of any size.
module MPSystem.Team (module MPSystem.Collective, allToAll, gather) where

import Control.Exception (throwIO)
import Control.Monad (guard, unless)
import MPSystem.Backend (JobError (..), Pe)
import MPSystem.Collective
import MPSystem.Sendable
import MPSystem.Step

-- | Takes a value for each PE and gives a value from each, both in the order of the PEs.
allToAll :: Sendable a => Team -> [a] -> IO [a]
allToAll team values = do
  let pes = members team
  unless (length (take (length pes + 1) values) == length pes) $
    throwIO (JobError ("allToAll needs a list of " ++ show (length pes) ++ ", a value for each PE"))
  exchange "allToAll" team (zip pes values) pes

-- | Gives the named PE the values of all, in the order of the PEs, and the others 'Nothing'.
gather :: Sendable a => Team -> Pe -> a -> IO (Maybe [a])
gather team root value = do
  unless (root `elem` members team) (throwIO (JobError ("there is no PE " ++ show root ++ " to gather on")))
  values <- exchange ("gather on PE " ++ show root) team [(root, value)] (if here then members team else [])
  pure (values <$ guard here)
  where
    here = self team == root
