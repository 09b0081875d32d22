{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | All of "MPSystem.Distributed", and ways to load such data, to work on whole parts, and to move it.
-- Elements go straight from PE to PE, in pieces.
--
-- Each function evaluates its result fully, and leaves its arguments as they are, for the caller to
-- free. If it fails or is interrupted, it stops its work on every PE and frees what it has made.
-- Those that move by key throw if a key holds a NaN.
module MPSystem.Shuffle
  ( module MPSystem.Distributed,

    -- * With no move
    loadDistributed,
    mapDistributedIO,
    mapParts,
    mapPartsIO,

    -- * By position
    repartition,
    repartitionBy,
    zipDistributed,

    -- * By key
    SendableOrd,
    sortDistributed,
    sortDistributedOn,
    reduceByKey,
    joinDistributed,
  )
where

import Control.Exception (throwIO)
import Control.Monad (foldM, unless, (<=<))
import Data.Array (accumArray, elems)
import Data.List (sortBy, sortOn)
import qualified Data.Map.Strict as Map
import Data.Maybe (listToMaybe)
import Data.Ord (comparing)
import MPSystem.Backend (JobError (..), Pe)
import MPSystem.Closure
import MPSystem.Constraint
import MPSystem.Distributed
import MPSystem.Farm (standingIn)
import MPSystem.Loss
import MPSystem.Node (thisPe)
import MPSystem.Partition
import MPSystem.Ref (Ref)
import MPSystem.Resident
import MPSystem.Sendable
import MPSystem.Step
import MPSystem.Team

-- | Runs the action on every PE, and keeps what it gives there as that PE's part. The action can
-- choose its shard by 'MPSystem.thisPe' and 'MPSystem.peCount'.
loadDistributed :: Sendable a => Closure (IO [a]) -> IO (Distributed a)
loadDistributed = loadFrom []

-- | The action reads the listed data.
loadFrom :: forall a. Sendable a => [Ref] -> Closure (IO [a]) -> IO (Distributed a)
loadFrom sources action = Distributed <$> settle sources (((static load `apply` codec @[a] `apply` action) `standingIn` action) <@>)

-- | The action may ask which PE it is on, so no other can stand in.
load :: Codec a -> IO a -> Pe -> IO a
load its action part = thisPe >>= \here -> if here == part then fully its action else throwIO (PeLost part)

fully :: Codec a -> IO a -> IO a
fully Codec action = (pure $!!) =<< action

-- | As @mapM@. The PEs work side by side, each through its part in order. Each result is evaluated
-- fully before the next action, so that it does not hold on to what its own has read.
mapDistributedIO ::
  forall a b. (Sendable a, Sendable b) => Closure (a -> IO b) -> Distributed a -> IO (Distributed b)
mapDistributedIO action source@(Distributed ref) = loadFrom [ref] (task `standingIn` action)
  where
    task = static mapInOrder `apply` codec @a `apply` codec @b `apply` action <@> source

-- | With 'mapM', the stack would grow with the part.
mapInOrder :: Codec a -> Codec b -> (a -> IO b) -> Distributed a -> IO [b]
mapInOrder from to action =
  onPart from (fmap reverse . foldM (\done element -> (: done) <$> fully to (action element)) [])

-- | As 'mapParts', for an action.
mapPartsIO :: forall a b. (Sendable a, Sendable b) => Closure ([a] -> IO [b]) -> Distributed a -> IO (Distributed b)
mapPartsIO action source@(Distributed ref) =
  loadFrom [ref] ((static onPart `apply` codec @a `apply` action <@> source) `standingIn` action)

onPart :: Codec a -> ([a] -> IO b) -> Distributed a -> IO b
onPart Codec action = action <=< localPart

-- | As 'mapPartsIO', for an action that takes steps with the other PEs. The name is for traces.
-- The action also reads the listed data.
shuffle ::
  forall a b.
  (Sendable a, Sendable b) =>
  String ->
  [Ref] ->
  Closure (Team -> [a] -> IO [b]) ->
  Distributed a ->
  IO (Distributed b)
shuffle name others action source@(Distributed ref) = Distributed <$> settleTogether (ref : others) (named name task)
  where
    task = static shufflePart `apply` codec @a `apply` codec @b `apply` action <@> source

shufflePart :: Codec a -> Codec b -> (Team -> [a] -> IO [b]) -> Distributed a -> Team -> IO [b]
shufflePart from Codec action source team = fully Codec (onPart from (action team) source)

-- | Sends each PE its list, and joins those that come here, in the order of their senders.
deal :: Sendable a => Team -> [[a]] -> IO [a]
deal team = fmap concat . allToAll team . zipWith (const id) (members team) . (++ repeat [])

-- | Every PE's value, on every PE.
fromEach :: Sendable a => Team -> a -> IO [a]
fromEach team value = allToAll team (value <$ members team)

-- | Makes the parts as equal in length as can be, and keeps the order.
repartition :: forall a. Sendable a => Distributed a -> IO (Distributed a)
repartition =
  shuffle "repartition" [] (static (\Codec -> resize (\sizes -> evenSizes (length sizes) (sum sizes))) `apply` codec @a)

-- | The function gives the parts' new sizes from their old ones. Elements beyond those are dropped.
resize :: Sendable a => ([Int] -> [Int]) -> Team -> [a] -> IO [a]
resize newSizes team part = do
  sizes <- fromEach team (length part)
  deal team (runsOf (overlaps (sum (take (self team - 1) sizes)) (newSizes sizes)) part)

-- | Moves each element to the PE that the function names, counting on round the job, so that any
-- number will do. Those that meet on a PE keep their order.
repartitionBy :: forall a. Sendable a => Closure (a -> Pe) -> Distributed a -> IO (Distributed a)
repartitionBy place = shuffle "repartitionBy" [] (static placePart `apply` codec @a `apply` place)

placePart :: Codec a -> (a -> Pe) -> Team -> [a] -> IO [a]
placePart Codec place team part =
  deal team . map reverse . elems $
    accumArray (flip (:)) [] (0, count - 1) [((place element - 1) `mod` count, element) | element <- part]
  where
    count = length (members team)

-- | As @zip@. The pairs lie where the elements of the first list do.
zipDistributed ::
  forall a b. (Sendable a, Sendable b) => Distributed a -> Distributed b -> IO (Distributed (a, b))
zipDistributed firsts seconds@(Distributed ref) = shuffle "zip" [ref] (static zipPart `apply` codec @b <@> seconds) firsts

zipPart :: Codec b -> Distributed b -> Team -> [a] -> IO [(a, b)]
zipPart Codec seconds team firsts = do
  sizes <- fromEach team (length firsts)
  zip firsts <$> (resize (const sizes) team =<< localPart seconds)

-- | As @sort@. The parts come out near equal in length, even if all the elements are equal.
sortDistributed :: SendableOrd a => Distributed a -> IO (Distributed a)
sortDistributed = sortDistributedOn (static id)

-- | As @sortOn@, so elements with equal keys keep their order.
sortDistributedOn ::
  forall k a. (SendableOrd k, Sendable a) => Closure (a -> k) -> Distributed a -> IO (Distributed a)
sortDistributedOn key =
  shuffle "sort" [] (static (\Dict Codec -> sortBeside []) `apply` ordered @k `apply` codec @a `apply` key)

-- | Sorts, leaving room on the PEs for other elements, whose keys on this PE ascend as listed.
sortBeside :: (SendableOrd k, Sendable a) => [k] -> (a -> k) -> Team -> [a] -> IO [a]
sortBeside otherKeys key team part = do
  -- The place tells equal keys apart, so that a bound can fall among them.
  let placed = zipWith (\index (k, element) -> ((k, self team, index), element)) [0 :: Int ..] run
      run = byKey [(key element, element) | element <- part]
  bounds <- evenBounds team [map fst placed, [(k, maxBound, 0) | k <- otherKeys]]
  sortOn key <$> deal team (map (map snd) (cutAt bounds placed))

byKey :: Ord k => [(k, a)] -> [(k, a)]
byKey = sortBy (comparing fst)

-- | Bounds that share out the keys of all the PEs' ascending runs. Every PE gets the same.
evenBounds :: (Ord k, Sendable k) => Team -> [[k]] -> IO [k]
evenBounds team runs = do
  -- One such key would also keep others from their places.
  unless (all (all (\k -> k == k)) runs) $
    throwIO (JobError "a key cannot be ordered: it is not equal to itself, so it may hold a NaN")
  stride <- sampleStride count <$> allReduce team (+) (sum (map length runs))
  quantiles count . concat <$> fromEach team (concatMap (everyNth stride) runs)
  where
    count = length (members team)

-- | One pair for each key, in ascending order. A key's values are combined in their order, so the
-- function need only be associative. Each PE combines its own before any move.
reduceByKey ::
  forall k v. (SendableOrd k, Sendable v) => Closure (v -> v -> v) -> Distributed (k, v) -> IO (Distributed (k, v))
reduceByKey combine = shuffle "reduceByKey" [] (static reducePart `apply` ordered @k `apply` codec @v `apply` combine)

reducePart :: Dict (SendableOrd k) -> Codec v -> (v -> v -> v) -> Team -> [(k, v)] -> IO [(k, v)]
reducePart Dict Codec combine team part = do
  let reduce = Map.toAscList . Map.fromListWith (flip combine)
      own = reduce part
  bounds <- evenBounds team [map fst own]
  reduce <$> deal team (cutAt bounds own)

-- | The inner join, which is @[(k, (a, b)) | (k, a) <- sortOn fst left, (k', b) <- right, k == k']@.
-- The left elements of a frequent key are spread over several PEs, and each gets all its right ones.
joinDistributed ::
  forall k a b.
  (SendableOrd k, Sendable a, Sendable b) =>
  Distributed (k, a) ->
  Distributed (k, b) ->
  IO (Distributed (k, (a, b)))
joinDistributed left right@(Distributed ref) =
  shuffle "join" [ref] (static joinPart `apply` ordered @k `apply` codec @a `apply` codec @b <@> right) left

joinPart :: Dict (SendableOrd k) -> Codec a -> Codec b -> Distributed (k, b) -> Team -> [(k, a)] -> IO [(k, (a, b))]
joinPart Dict Codec Codec right team part = do
  ownRights <- byKey <$> localPart right
  lefts <- sortBeside (map fst ownRights) fst team part
  ranges <- fromEach team ((\(low, _) -> (low, fst (last lefts))) <$> listToMaybe lefts)
  matches lefts . byKey <$> deal team (covering ranges ownRights)

-- | Joins two ascending lists.
matches :: Ord k => [(k, a)] -> [(k, b)] -> [(k, (a, b))]
matches [] _ = []
matches ((k, a) : lefts) rights = [(k, (a, b)) | (_, b) <- takeWhile ((== k) . fst) rest] ++ matches lefts rest
  where
    rest = dropWhile ((< k) . fst) rights
