{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE StaticPointers #-}

-- | The exceptions that a lost worker causes, and when a task is blamed for it.
module MPSystem.Loss (PeLost (..), TaskLost (..), Deaths, mostDeaths, isGuilty, isOnLastChance, mayRunIn) where

import Control.Exception (Exception (..))
import Data.Binary (Binary)
import Data.List (intercalate)
import Data.Maybe (fromMaybe)
import GHC.Generics (Generic)
import MPSystem.Backend
import MPSystem.Constraint
import MPSystem.Failure
import MPSystem.Sendable

-- | Something that was needed has been lost with this PE. It keeps its type on every PE.
newtype PeLost = PeLost Pe
  deriving (Eq, Generic, Binary)

instance Show PeLost where
  show (PeLost pe) = "PE " ++ show pe ++ " was lost"

instance Sendable PeLost where codec = static Codec

instance Exception PeLost where toException = travelling (static Dict)

-- | A task was lost with its worker, and will not be run again. It keeps its type on every PE.
data TaskLost = TaskLost
  { -- | As in status lines: see 'MPSystem.Tasks.named'.
    lostName :: Maybe String,
    -- | Its place in the list of tasks, from 0, if it came from one and was not lost with others.
    lostIndex :: Maybe Int,
    -- | How each of its workers ended, as a shell gives it, or 0 for a silent host.
    lostStatuses :: [Int]
  }
  deriving (Eq, Generic, Binary)

instance Show TaskLost where
  show (TaskLost name index statuses) =
    maybe "a task" (("the task at index " ++) . show) index ++ " of " ++ fromMaybe "this job" name ++ " was lost with "
      ++ (if length statuses == 1 then "its worker" else show (length statuses) ++ " workers")
      ++ (" (status " ++ intercalate ", " (map show statuses) ++ ")")

instance Sendable TaskLost where codec = static Codec

instance Exception TaskLost where toException = travelling (static Dict)

-- | The status of each worker that was lost while it had a task, oldest first.
type Deaths = [Int]

mostDeaths :: Int
mostDeaths = 3

isGuilty, isOnLastChance :: Deaths -> Bool
isGuilty deaths = length deaths >= mostDeaths
isOnLastChance deaths = length deaths == mostDeaths - 1

-- | The workers may run out before a task has had its chances. After two crashes it is not worth the job.
mayRunIn :: Life -> Deaths -> Bool
mayRunIn life deaths = lifePe life /= mainPe || length (filter (`notElem` fromOutside) deaths) < 2
  where
    fromOutside = [0, 128 + 9, 128 + 15]
