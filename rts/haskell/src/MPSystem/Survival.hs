-- | What a program may want to know or say when it runs under @mprun --survive@. Pure skeletons, pools
-- and work stealing need none of it: they run lost tasks again by themselves.
module MPSystem.Survival (repeatable, PeLost (..), TaskLost (..)) where

import MPSystem.Closure
import MPSystem.Loss
