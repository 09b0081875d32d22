{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Data that is sent once and then stays on the PEs, until it is freed. The handles are small and
-- 'Sendable'. Using one after it is freed throws.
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

import Control.Exception (evaluate, onException, throwIO)
import Control.Monad (void)
import Data.Binary (Binary)
import qualified Data.List as List
import Data.Typeable (Typeable)
import MPSystem.Backend (JobError (..))
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable
import System.IO.Unsafe (unsafePerformIO)

-- | A value of which every PE has a copy.
newtype Shared a = Shared Ref
  deriving (Binary)

-- | A list of which every PE has a part.
newtype Distributed a = Distributed Ref
  deriving (Binary)

type role Shared nominal
type role Distributed nominal

instance Typeable a => Encodable (Shared a) where definitions = defineHandle

instance Sendable a => Sendable (Shared a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Typeable a => Encodable (Distributed a) where definitions = defineHandle

instance Sendable a => Sendable (Distributed a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | Keeps what each PE's action gives under one new name.
settle :: forall a. Sendable a => [Closure (IO a)] -> IO Ref
settle actions = do
  ref <- freshRef
  pes <- allPes
  ref <$ runOnEach (zip pes (map (apply (static keep `apply` codec @a <@> ref)) actions)) `onException` free ref

keep :: Codec a -> Ref -> IO a -> IO ()
keep Codec ref action = setRef ref =<< evaluate =<< action

resident :: Sendable a => Ref -> IO a
resident ref = lookupRef ref >>= maybe (throwIO (JobError "this data has been freed")) pure

free :: Ref -> IO ()
free ref = void (everywhere (static freeRef <@> ref))

-- | Evaluates the value fully, and returns once every PE has it.
share :: Sendable a => a -> IO (Shared a)
share value = Shared <$> settle (repeat (static pure <@> value))

-- | This PE's copy.
readShared :: Sendable a => Shared a -> IO a
readShared (Shared ref) = resident ref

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
  let (each, extra) = length elements `divMod` count
      deal rest pe = let (run, later) = splitAt (each + fromEnum (pe <= extra)) rest in (later, run)
  Distributed <$> settle (map (static pure <@>) (snd (List.mapAccumL deal elements [1 .. count])))

-- | This PE's run of the elements.
localPart :: Sendable a => Distributed a -> IO [a]
localPart (Distributed ref) = resident ref

-- | Evaluates the new elements fully where the old ones lie. Both stay.
mapDistributed :: forall a b. (Sendable a, Sendable b) => Closure (a -> b) -> Distributed a -> IO (Distributed b)
mapDistributed function source =
  Distributed <$> settle (repeat (static mapPart `apply` codec @a `apply` codec @b `apply` function <@> source))

mapPart :: Codec a -> Codec b -> (a -> b) -> Distributed a -> IO [b]
mapPart Codec Codec function source = (pure $!!) . map function =<< localPart source

-- | As 'MPSystem.mapReduce', where the elements lie. They are combined in their order, so @combine@
-- need only be associative.
foldDistributed ::
  forall a b. (Sendable a, Sendable b) => Closure (a -> b) -> Closure (b -> b -> b) -> b -> Distributed a -> IO b
foldDistributed function combine unit source =
  evaluate . List.foldl' (unclosure combine) unit
    =<< everywhere (static foldPart `apply` codec @a `apply` function `apply` combine <@> unit <@> source)

foldPart :: Codec a -> (a -> b) -> (b -> b -> b) -> b -> Distributed a -> IO b
foldPart Codec function combine unit source = List.foldl' combine unit . map function <$> localPart source

-- | Copies all the elements here, in order.
collect :: forall a. Sendable a => Distributed a -> IO [a]
collect source = concat <$> everywhere (static ownPart `apply` codec @a <@> source)

ownPart :: Codec a -> Distributed a -> IO [a]
ownPart Codec = localPart

freeDistributed :: Distributed a -> IO ()
freeDistributed (Distributed ref) = free ref
