{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | The best value found so far, for branch and bound. Every PE has a copy, so reading it sends
-- nothing.
--
-- > (_, shortest) <- withBest (static (<)) maxBound $ \best -> runTask (static search <@> best <@> start)
module MPSystem.Best (Best, withBest, readBest, improve) where

import Control.Exception (finally, throwIO)
import Control.Monad (forM_, when)
import Control.Monad.IO.Class (MonadIO (..))
import Data.Binary (Binary)
import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef)
import Data.List (foldl1')
import Data.Typeable (Typeable)
import GHC.Exts (Any)
import MPSystem.Backend (JobError (..), Life (..), mainLife, mainPe)
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Resident (free)
import MPSystem.Sendable
import Unsafe.Coerce (unsafeCoerce)

-- | A small handle, which any task may be given.
newtype Best a = Best Ref
  deriving (Binary)

type role Best nominal

instance Typeable a => Encodable (Best a) where definitions = defineHandle

instance Sendable a => Sendable (Best a) where
  codec = static (\Codec -> Codec) `apply` codec @a

data Copy a = Copy {isBetter :: a -> a -> Bool, current :: IORef a, beginning :: a -> Closure (IO ())}

-- | The handle has the type. Checking it again would take a hash at every read.
newtype Untyped = Untyped (Copy Any)

-- | @withBest isBetter initial action@, where @isBetter new old@ is as @(>)@ or @(<)@. It gives the
-- action's result, and the best of all the values that any PE offered before the action returned.
withBest :: Sendable a => Closure (a -> a -> Bool) -> a -> (Best a -> IO r) -> IO (r, a)
withBest better initial action = do
  ref <- freshRef
  let best = Best ref
      pick old new = if unclosure better new old then new else old
  (`finally` free ref) $ do
    everywhereUp (beginWith better ref initial)
    result <- action best
    surviving <- survives
    pes <- if surviving then pure [mainPe] else allPes
    (,) result . foldl1' pick <$> runOnEach [(pe, static readBest <@> best) | pe <- pes]

beginWith :: forall a. Sendable a => Closure (a -> a -> Bool) -> Ref -> a -> Closure (IO ())
beginWith better ref initial = static begin `apply` codec @a `apply` quote better <@> ref <@> initial

begin :: Codec a -> Closure (a -> a -> Bool) -> Ref -> a -> IO ()
begin Codec better ref initial = do
  value <- newIORef initial
  setRef ref (Untyped (unsafeCoerce (Copy (unclosure better) value (beginWith better ref))))

findCopy :: Best a -> IO (Maybe (Copy a))
findCopy (Best ref) = fmap (\(Untyped copy) -> unsafeCoerce copy) <$> lookupRef ref

-- | A PE that has been started again gets one from the main PE.
ownCopy :: Best a -> IO (Copy a)
ownCopy best@(Best ref) = findCopy best >>= maybe (theNode >>= missing) pure
  where
    missing node
      | nodeSurvives node && nodePe node /= mainPe = (unclosure =<< runIn mainLife (static anotherCopy <@> ref)) >> ownCopy best
      | otherwise = throwIO (JobError "this best value was used outside its withBest")

anotherCopy :: Ref -> IO (Closure (IO ()))
anotherCopy ref = ownCopy (Best ref) >>= \copy -> beginning copy <$> readIORef (current copy)

-- | The best that this PE has heard of. Another may have a better one on its way.
readBest :: MonadIO m => Best a -> m a
readBest best = liftIO (readIORef . current =<< ownCopy best)

-- | Offers a value, which is kept if it is better. The other PEs are then told, without waiting.
improve :: (MonadIO m, Sendable a) => Best a -> a -> m ()
improve best value = liftIO $ do
  copy <- ownCopy best
  promising <- isBetter copy value <$> readIORef (current copy)
  surviving <- survives
  -- The main PE must have it first. A copy that is lost may have kept a worse value from being offered.
  when (promising && surviving) (runIn mainLife (announce best value) >> hear best value)
  when (promising && not surviving) (spread best copy $!! value)

announce :: forall a. Sendable a => Best a -> a -> Closure (IO ())
announce best value = static (\Codec its new -> ownCopy its >>= \copy -> spread its copy new) `apply` codec @a <@> best <@> value

spread :: Sendable a => Best a -> Copy a -> a -> IO ()
spread best copy value = do
  kept <- keep copy value
  when kept $ do
    here <- thisPe
    others <- filter ((/= here) . lifePe) <$> upLives
    forM_ others (`askIn` (static hear <@> best <@> value))

hear :: Best a -> a -> IO ()
hear best value = findCopy best >>= mapM_ (`keep` value)

keep :: Copy a -> a -> IO Bool
keep copy value = atomicModifyIORef' (current copy) (\old -> if isBetter copy value old then (value, True) else (old, False))
