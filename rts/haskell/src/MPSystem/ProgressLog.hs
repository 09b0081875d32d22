-- | Which reports of progress go to a log, and in what words. Times are in seconds.
module MPSystem.ProgressLog (Report (..), Log, emptyLog, record, closingLine, showCount) where

import Data.List (intercalate)
import Numeric (showFFloat)

data Report = Report {time :: !Double, done :: !Int, total :: !(Maybe Int)}

data Log
  = Empty
  | Log
      { -- | What was done by this report is no part of the rate: it may come from a journal.
        _first :: !Report,
        _latest :: !Report,
        _schedule :: !Schedule
      }

data Schedule = Schedule {began :: !Double, due :: !Double, lastLogged :: !(Maybe Int)}

emptyLog :: Log
emptyLog = Empty

-- | Gives a line if one is due.
record :: Report -> Log -> (Log, Maybe String)
record report Empty = (Log report report (Schedule (time report) (time report + pauseAfter 0) Nothing), Nothing)
record report (Log first latest schedule)
  -- The callback has gone on to serve another pool, so the rate starts afresh.
  | done report < done latest || total report /= total latest = record report (Log report report schedule)
  | time report < due schedule = (Log first report schedule, Nothing)
  | otherwise = (Log first report next, Just (line first report))
  where
    next = schedule {due = time report + pauseAfter (time report - began schedule), lastLogged = Just (done report)}

-- | A log that has shown some progress also shows how far it came.
closingLine :: Log -> Maybe String
closingLine (Log first latest Schedule {lastLogged = Just count}) | count /= done latest = Just (line first latest)
closingLine _ = Nothing

-- | A short run stays silent, and a week's has some 200 lines.
pauseAfter :: Double -> Double
pauseAfter elapsed = max 10 (min 3600 (elapsed / 4))

showCount :: Int -> Maybe Int -> String
showCount count inAll = show count ++ foldMap ((" of " ++) . show) inAll

line :: Report -> Report -> String
line first (Report now count inAll) = intercalate ", " (showCount count inAll : estimates)
  where
    rate = fromIntegral (count - done first) / (now - time first)
    estimates
      | count == done first || now <= time first = []
      | otherwise = showRate rate : [showTime (fromIntegral (end - count) / rate) ++ " left" | Just end <- [inAll], end > count]

showRate :: Double -> String
showRate perSecond
  | perSecond >= 1 = per 1 "/s"
  | perSecond >= 1 / 60 = per 60 "/min"
  | perSecond >= 1 / 3600 = per 3600 "/h"
  | otherwise = per 86400 "/day"
  where
    per seconds = showFFloat (Just 1) (perSecond * seconds)

showTime :: Double -> String
showTime exact
  | seconds < 60 = show seconds ++ " s"
  | seconds < 3600 = inUnits (60, "min") (1, "s")
  | seconds < 86400 = inUnits (3600, "h") (60, "min")
  | otherwise = inUnits (86400, "d") (3600, "h")
  where
    seconds = ceiling exact :: Integer
    inUnits (large, largeName) (small, smallName) =
      unwords [show (seconds `div` large), largeName, show (seconds `mod` large `div` small), smallName]
