{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | One name under which every PE keeps a value of its own. In a job that survives, the main PE also
-- keeps how each was made, and a PE that misses one makes it again.
module MPSystem.Resident (Distributed (..), partOf, mapParts, settle, settleCopies, settleTogether, resident, free) where

import Control.Concurrent.STM
import Control.Exception (bracketOnError, bracket_, evaluate, mask_, throwIO)
import Control.Monad (forM_, guard, unless, void, when)
import Data.Binary (Binary)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Maybe (fromMaybe, isJust)
import Data.Typeable (Typeable)
import GHC.Exts (Any)
import MPSystem.Backend (JobError (..), Pe, mainLife, mainPe)
import MPSystem.Closure
import MPSystem.Farm (standingIn)
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Placement
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Repeat
import MPSystem.Sendable
import MPSystem.Step
import System.IO.Unsafe (unsafePerformIO)
import Unsafe.Coerce (unsafeCoerce)

-- | A list of which every PE has a part.
newtype Distributed a = Distributed Ref
  deriving (Binary)

type role Distributed nominal

instance Typeable a => Encodable (Distributed a) where definitions = defineHandle

instance Sendable a => Sendable (Distributed a) where
  codec = static (\Codec -> Codec) `apply` codec @a

partOf :: Sendable a => Distributed a -> Pe -> IO [a]
partOf (Distributed ref) part = resident part ref

-- | Applies the function to each PE's part, empty or not, as in @mapParts (static (filter even))@.
mapParts :: forall a b. (Sendable a, Sendable b) => Closure ([a] -> [b]) -> Distributed a -> IO (Distributed b)
mapParts function source@(Distributed ref) = Distributed <$> settle [ref] (repeatable (namedAfter function task) <@>)
  where
    task = static mapPart `apply` codec @a `apply` codec @b `apply` function <@> source

mapPart :: Codec a -> Codec b -> ([a] -> [b]) -> Distributed a -> Pe -> IO [b]
mapPart Codec Codec function source part = (pure $!!) . function =<< partOf source part

-- | What a PE keeps under a name, by the PE whose part each is. The handle has the type.
newtype Parts = Parts (IntMap Any)

-- | What the main PE keeps under the name's 'companion': the data that it was made from, and an action
-- for each part.
data Lineage a = Lineage [Ref] !(IntMap (Closure (IO a)))

-- | Keeps what each PE's action gives under one new name. The actions read the listed names. Those
-- that are 'repeatable' may be run again, on any PE.
settle :: Sendable a => [Ref] -> (Pe -> Closure (IO a)) -> IO Ref
settle sources action = underNewName $ \ref -> do
  actions <- map action <$> allPes
  surviving <- survives
  let fill = void (onEachPart [(keeper ref <@> pe `apply` each) `standingIn` each | (pe, each) <- zip [mainPe ..] actions])
  -- Decided first, so that actions which are not to be kept can be collected as they are sent.
  if surviving && all isRepeatable actions then fill >> noteLineage ref sources actions else fill

-- | Every PE keeps the value as the main PE's part.
settleCopies :: forall a. Sendable a => a -> IO Ref
settleCopies value = underNewName $ \ref -> do
  everywhereUp (keeper ref <@> mainPe `apply` (static pure <@> value))
  noteLineage ref [] [static copyFromMain `apply` codec @a <@> ref]

-- | It may run within a lazy value, where a handler would make an interruption last.
copyFromMain :: forall a. Codec a -> Ref -> IO a
copyFromMain Codec ref = await =<< spawnIn mainLife (static (\Codec -> resident mainPe) `apply` codec @a <@> ref)

-- | As 'settle', for pure actions that work as a team. It takes all of them to make one part again.
settleTogether :: forall a. Sendable a => [Ref] -> Closure (Team -> IO a) -> IO Ref
settleTogether sources action = underNewName $ \ref -> do
  together Codec action ref
  noteLineage ref sources . map (static togetherAgain `apply` codec @a `apply` quote action <@> ref <@>) =<< allPes

-- | Without a new loss, another attempt would fail in the same way, at each level of a chain.
together :: forall a. Codec a -> Closure (Team -> IO a) -> Ref -> IO ()
together Codec action ref =
  void (againIfLost pure (onEveryPe (namedAfter action (static keepOwn `apply` keeper @a ref `apply` action))))

keepOwn :: (Pe -> IO a -> IO ()) -> (Team -> IO a) -> Team -> IO ()
keepOwn keepAs action team = keepAs (self team) (action team)

togetherAgain :: forall a. Codec a -> Closure (Team -> IO a) -> Ref -> Pe -> IO a
togetherAgain Codec action ref part = do
  runIn mainLife (static remakeOnce `apply` codec @a `apply` quote action <@> ref <@> part)
  findPart part ref >>= maybe (throwIO (PeLost part)) pure

-- | On the main PE. One move makes every lost part, so those who ask take turns.
remakeOnce :: Codec a -> Closure (Team -> IO a) -> Ref -> Pe -> IO ()
remakeOnce its action ref part = bracket_ (atomically enter) (atomically (modifyTVar' remaking (filter (/= ref)))) $ do
  there <- runAt part (static (\pe name -> isJust <$> findPart pe name) <@> part <@> ref)
  unless there (together its action ref)
  where
    enter = readTVar remaking >>= \names -> check (ref `notElem` names) >> writeTVar remaking (ref : names)

remaking :: TVar [Ref]
remaking = unsafePerformIO (newTVarIO [])
{-# NOINLINE remaking #-}

underNewName :: (Ref -> IO a) -> IO Ref
underNewName fill = bracketOnError freshRef free (\ref -> ref <$ fill ref)

keeper :: Typeable a => Ref -> Closure (Pe -> IO a -> IO ())
keeper ref = static keep <@> ref

keep :: Ref -> Pe -> IO a -> IO ()
keep ref part action = do
  value <- evaluate =<< action
  alterRef ref (Parts . IntMap.insert part (unsafeCoerce value) . maybe mempty (\(Parts parts) -> parts))

findPart :: Pe -> Ref -> IO (Maybe a)
findPart part ref = (>>= \(Parts parts) -> unsafeCoerce <$> IntMap.lookup part parts) <$> lookupRef ref

-- | One message for each part, as together they may be more than a message can hold.
noteLineage :: forall a. Sendable a => Ref -> [Ref] -> [Closure (IO a)] -> IO ()
noteLineage ref sources actions = survives >>= \surviving ->
  when surviving . forM_ (zip [mainPe ..] actions) $ \(part, action) ->
    runIn mainLife (static keepLineage `apply` codec @a <@> ref <@> sources <@> part <@> action)

keepLineage :: Codec a -> Ref -> [Ref] -> Pe -> Closure (IO a) -> IO ()
keepLineage Codec ref sources part action =
  alterRef (companion ref) (Lineage sources . IntMap.insert part action . maybe mempty (\(Lineage _ actions) -> actions))

-- | The given PE's part, here.
resident :: forall a. Sendable a => Pe -> Ref -> IO a
resident part ref = findPart part ref >>= maybe (survives >>= missing) pure
  where
    missing False = freed
    missing True = do
      value <- unclosure =<< await =<< spawnIn mainLife (static recipe `apply` codec @a <@> part <@> ref)
      value <$ keep ref part (pure value)

freed :: IO a
freed = throwIO (JobError "this data has been freed")

-- | On the main PE, which has a part of all data that stands.
recipe :: Codec a -> Pe -> Ref -> IO (Closure (IO a))
recipe Codec part ref = do
  let stands name = isJust <$> findPart mainPe name
      remake (Lineage sources actions) = (\standing -> guard (and standing) >> IntMap.lookup part actions) <$> mapM stands sources
  standing <- stands ref
  action <- maybe (pure Nothing) remake =<< lookupRef (companion ref)
  pure (if standing then fromMaybe (static (throwIO . PeLost) <@> part) action else static freed)

-- | It gives up if the job is ending.
free :: Ref -> IO ()
free ref = mask_ (awaitEnds =<< mapM (`askIn` (static (\name -> freeRef name >> freeRef (companion name)) <@> ref)) =<< upLives)
