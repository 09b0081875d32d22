-- | Which life of each PE is the latest, as far as this PE has heard.
module MPSystem.Roster (Roster, newRoster, note, latestLoss, statusesSince, isUp, hasEnded, upLife, comingLife) where

import Control.Monad (guard)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import MPSystem.Backend

data Roster = Roster
  { -- | A PE that is not here is up in its first life.
    changes :: !(IntMap News),
    -- | How many losses there have been, and of which PE the last was.
    latestLoss :: !(Maybe (Int, Pe)),
    -- | The status of each loss, newest first.
    statuses :: ![Int]
  }

-- | For this life.
newRoster :: Life -> Roster
newRoster own = note (News own Up 0) (Roster mempty Nothing [])

note :: News -> Roster -> Roster
note news roster
  | presence news == Up = changed
  | otherwise = count `seq` changed {latestLoss = Just (count, pe), statuses = lossStatus news : statuses roster}
  where
    pe = lifePe (subject news)
    changed = roster {changes = IntMap.insert pe news (changes roster)}
    count = lossCount roster + 1

lossCount :: Roster -> Int
lossCount = maybe 0 fst . latestLoss

-- | Of the losses that the second roster has and the first has not.
statusesSince :: Roster -> Roster -> [Int]
statusesSince before now = take (lossCount now - lossCount before) (statuses now)

latest :: Roster -> Pe -> News
latest roster pe = IntMap.findWithDefault (News (Life pe 0) Up 0) pe (changes roster)

isUp :: Roster -> Life -> Bool
isUp roster life = upLife roster (lifePe life) == Just life

-- | Another PE may name a life of which this one has yet to hear. That is neither up nor ended.
hasEnded :: Roster -> Life -> Bool
hasEnded roster life = life <= subject (latest roster (lifePe life)) && not (isUp roster life)

upLife :: Roster -> Pe -> Maybe Life
upLife roster pe = let news = latest roster pe in subject news <$ guard (presence news == Up)

-- | The life that is up, or else the one that is expected, or else the last.
comingLife :: Roster -> Pe -> Life
comingLife roster pe = case latest roster pe of
  News life Expected _ -> life {incarnation = incarnation life + 1}
  news -> subject news
