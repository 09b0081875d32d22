{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE ExistentialQuantification #-}
{-# LANGUAGE TypeApplications #-}

-- | What the keeper of a tree of tasks and its workers say to each other.
module MPSystem.Tree.Protocol (Order (..), Report (..), Stage (..), Packed, pack, Unpacked (..), unpack) where

import Data.Binary (Binary (..), decode)
import Data.ByteString.Lazy (ByteString)
import Data.IntMap.Strict (IntMap)
import GHC.Exts (Any)
import GHC.Generics (Generic)
import MPSystem.Closure
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Task

-- | A worker has one at a time, and answers it with 'Idle' at last.
data Order
  = Start Ref Packed
  | -- | With the results of some of its children, by their numbers.
    Resume Ref (IntMap ByteString)
  deriving (Generic, Binary)

data Report
  = -- | The parent, the child's number within that, and the child.
    Spawned Ref Int Packed Stage
  | Finished Ref ByteString
  | -- | For the child with this number.
    Waiting Ref Int
  | -- | With how many tasks it began for this order.
    Idle Int
  deriving (Generic, Binary)

-- | How far a child had come when it was reported.
data Stage = Unstarted Ref | Running Ref | Over ByteString
  deriving (Generic, Binary)

-- | A task, and the codec of its result.
type Packed = ByteString

data Unpacked = forall a. Unpacked (Codec a) (Closure (Task a))

pack :: Sendable a => Closure (Task a) -> Packed
pack task = serialise (put (codecOf task) <> put task)
  where
    codecOf :: Sendable a => Closure (Task a) -> Closure (Codec a)
    codecOf _ = codec

unpack :: Packed -> Unpacked
unpack bytes = Unpacked (unclosure result) task
  where
    (result, task) = decode @(Closure (Codec Any), Closure (Task Any)) bytes
