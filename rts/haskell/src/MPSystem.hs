-- | Parallel Haskell in the style of Eden, on stock GHC. A job is several copies of one program,
-- called PEs, which share no memory and may be on different hosts.
--
-- > {-# LANGUAGE StaticPointers #-}
-- > import MPSystem
-- >
-- > main :: IO ()
-- > main = runJob $ do
-- >   lengths <- parMap (static length) ["one", "two", "three"]
-- >   print lengths
--
-- Compile with @-threaded -fno-omit-yields -with-rtsopts=-C0.005@, and start with
-- @mprun -n 4 PROGRAM@. Any Haskell thread may call any function here.
--
-- There is more in "MPSystem.Tasks", "MPSystem.Array", "MPSystem.Distributed", "MPSystem.Shuffle",
-- "MPSystem.Collective", "MPSystem.Team", "MPSystem.Stealing", "MPSystem.Best", "MPSystem.Control",
-- "MPSystem.Pool", "MPSystem.Progress", "MPSystem.Observe", "MPSystem.Constraint" and "MPSystem.Survival".
module MPSystem
  ( -- * The job
    runJob,
    Pe,
    mainPe,
    thisPe,
    peCount,
    allPes,
    JobError (..),

    -- * Code and values that travel
    Closure,
    (<@>),
    apply,
    quote,
    unclosure,
    Sendable (codec),
    Codec (..),

    -- * Processes
    Future,
    spawn,
    spawnAt,
    spawnIO,
    spawnIOAt,
    await,
    forkAt,
    RemoteException (..),

    -- * Channels
    Sender,
    Receiver,
    newChannel,
    send,
    receive,
    receiveWithin,
    close,
    ChannelClosed (..),

    -- * Streams
    Stream,
    offer,
    consume,
    through,

    -- * Remote data
    Remote,
    release,
    fetch,

    -- * Skeletons
    parMap,
    workPool,
    mapReduce,
    divideAndConquer,
    pipeline,
    ring,
  )
where

import MPSystem.Backend (JobError (..), Pe, mainPe)
import MPSystem.Channel
import MPSystem.Closure
import MPSystem.Failure (RemoteException (..))
import MPSystem.Job
import MPSystem.Node
import MPSystem.Process
import MPSystem.Remote
import MPSystem.Sendable
import MPSystem.Skeletons
import MPSystem.Stream
