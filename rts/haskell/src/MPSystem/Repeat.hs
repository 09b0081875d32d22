{-# LANGUAGE StaticPointers #-}

-- | Pure work whose parts depend on each other, so that it can only be repeated as a whole.
module MPSystem.Repeat (againIfLost) where

import Control.Exception (throwIO, try)
import Data.Either (isLeft)
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Process
import MPSystem.Roster

-- | The test says whether another attempt is worth making. It is told whether the loss was a new one,
-- rather than one that this PE knew of before the attempt.
againIfLost :: (Bool -> IO Bool) -> IO a -> IO a
againIfLost isWorthIt action = survives >>= \surviving -> if surviving then attempt mostDeaths else action
  where
    attempt 1 = action
    attempt left = do
      before <- theRoster
      try action >>= either (again before (attempt (left - 1))) pure
    again before next loss@(PeLost pe) = do
      let life = comingLife before pe
      -- Another PE may have heard of it first. This call fails only once this PE has, too.
      isNew <- if hasEnded before life then pure False else isLeft <$> tryIn life (static (pure ()))
      worthIt <- isWorthIt isNew
      if worthIt then next else throwIO loss
