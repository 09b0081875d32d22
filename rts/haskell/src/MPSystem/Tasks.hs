-- | Tasks that do 'IO', that may fail, and that are worth recording.
--
-- > outcomes <- trySweep defaultSweep {retries = 2, timeLimit = Just 60000000} (static simulate) settings
module MPSystem.Tasks
  ( -- * Skeletons for actions
    parMapIO,
    workPoolIO,
    mapReduceIO,

    -- * Sweeps
    Sweep (..),
    defaultSweep,
    sweep,
    trySweep,
    TimedOut (..),

    -- * Journals
    Journal (..),
    JournalError (..),
    readJournal,

    -- * Names and exceptions
    named,
    travelling,
    Dict (..),
  )
where

import MPSystem.Closure
import MPSystem.Constraint
import MPSystem.Failure
import MPSystem.Journal
import MPSystem.Skeletons
import MPSystem.Sweep
