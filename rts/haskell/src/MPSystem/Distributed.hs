{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Data that is sent once and then stays on the PEs, until it is freed. The handles are small and
-- 'Sendable'. Using one after it is freed throws. "MPSystem.Shuffle" moves it between PEs.
module MPSystem.Distributed
  ( -- * A copy on every PE
    Shared,
    share,
    shared,
    readShared,
    freeShared,

    -- * A part on every PE
    Distributed,
    distribute,
    mapDistributed,
    foldDistributed,
    localPart,
    collect,
    freeDistributed,
  )
where

import Control.Exception (evaluate)
import Data.Binary (Binary)
import qualified Data.List as List
import Data.Typeable (Typeable)
import MPSystem.Backend (Pe, mainPe)
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Partition (evenSizes, runsOf)
import MPSystem.Placement
import MPSystem.Ref
import MPSystem.Resident
import MPSystem.Sendable
import System.IO.Unsafe (unsafePerformIO)

-- | A value of which every PE has a copy.
newtype Shared a = Shared Ref
  deriving (Binary)

type role Shared nominal

instance Typeable a => Encodable (Shared a) where definitions = defineHandle

instance Sendable a => Sendable (Shared a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | Evaluates the value fully, and returns once every PE has it.
share :: Sendable a => a -> IO (Shared a)
share value = Shared <$> settleCopies value

-- | This PE's copy.
readShared :: Sendable a => Shared a -> IO a
readShared (Shared ref) = resident mainPe ref

-- | The copy of whichever PE runs the closure, as in @parMap (static search \`apply\` shared table)@.
-- It must be evaluated before the value is freed.
shared :: forall a. Sendable a => Shared a -> Closure a
shared handle = (static ownCopy `apply` codec @a <@> handle) `standingFor` ownCopy Codec handle

ownCopy :: Codec a -> Shared a -> a
ownCopy Codec = unsafePerformIO . readShared

freeShared :: Shared a -> IO ()
freeShared (Shared ref) = free ref

-- | Evaluates the elements fully, and gives each PE a run of them, as equal in length as can be. For
-- numbers, let each element be a vector of many.
distribute :: Sendable a => [a] -> IO (Distributed a)
distribute elements = do
  count <- peCount
  let runs = runsOf (evenSizes count (length elements)) elements
  Distributed <$> settle [] (\pe -> repeatable (static pure <@> runs !! (pe - 1)))

-- | This PE's run of the elements.
localPart :: Sendable a => Distributed a -> IO [a]
localPart source = partOf source =<< thisPe

-- | Evaluates the new elements fully where the old ones lie. Both stay.
mapDistributed :: (Sendable a, Sendable b) => Closure (a -> b) -> Distributed a -> IO (Distributed b)
mapDistributed function = mapParts (namedAfter function (static map `apply` function))

-- | As 'MPSystem.mapReduce', where the elements lie. They are combined in their order, so @combine@
-- need only be associative.
foldDistributed ::
  forall a b. (Sendable a, Sendable b) => Closure (a -> b) -> Closure (b -> b -> b) -> b -> Distributed a -> IO b
foldDistributed function combine unit source =
  evaluate . List.foldl' (unclosure combine) unit =<< onParts (namedAfter function task)
  where
    task = static foldPart `apply` codec @a `apply` function `apply` combine <@> unit <@> source

foldPart :: Codec a -> (a -> b) -> (b -> b -> b) -> b -> Distributed a -> Pe -> IO b
foldPart Codec function combine unit source = fmap (List.foldl' combine unit . map function) . partOf source

-- | Copies all the elements here, in order.
collect :: forall a. Sendable a => Distributed a -> IO [a]
collect source = concat <$> onParts (static (\Codec -> partOf) `apply` codec @a <@> source)

onParts :: Sendable a => Closure (Pe -> IO a) -> IO [a]
onParts action = onEachPart . map (repeatable action <@>) =<< allPes

freeDistributed :: Distributed a -> IO ()
freeDistributed (Distributed ref) = free ref
