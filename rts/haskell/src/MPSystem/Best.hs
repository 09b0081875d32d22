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
import Control.Monad (forM_, void, when)
import Control.Monad.IO.Class (MonadIO (..))
import Data.Binary (Binary)
import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef)
import Data.List (foldl1')
import Data.Typeable (Typeable)
import GHC.Exts (Any)
import MPSystem.Backend (JobError (..))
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

data Copy a = Copy {isBetter :: a -> a -> Bool, current :: IORef a}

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
    void (everywhere (static begin `apply` better <@> initial <@> ref))
    result <- action best
    (,) result . foldl1' pick <$> everywhere (static readBest <@> best)

begin :: (a -> a -> Bool) -> a -> Ref -> IO ()
begin better initial ref = setRef ref . Untyped . unsafeCoerce . Copy better =<< newIORef initial

ownCopy :: Best a -> IO (Copy a)
ownCopy (Best ref) = lookupRef ref >>= maybe outside (\(Untyped copy) -> pure (unsafeCoerce copy))
  where
    outside = throwIO (JobError "this best value was used outside its withBest")

-- | The best that this PE has heard of. Another may have a better one on its way.
readBest :: MonadIO m => Best a -> m a
readBest best = liftIO (readIORef . current =<< ownCopy best)

-- | Offers a value, which is kept if it is better. The other PEs are then told, without waiting.
improve :: (MonadIO m, Sendable a) => Best a -> a -> m ()
improve best value = liftIO $ do
  copy <- ownCopy best
  promising <- isBetter copy value <$> readIORef (current copy)
  kept <- if promising then keep copy $!! value else pure False
  when kept $ do
    here <- thisPe
    others <- filter (/= here) <$> allPes
    forM_ others (`askAt` (static hear <@> best <@> value))

hear :: Best a -> a -> IO ()
hear best value = ownCopy best >>= \copy -> void (keep copy value)

keep :: Copy a -> a -> IO Bool
keep copy value = atomicModifyIORef' (current copy) (\old -> if isBetter copy value old then (value, True) else (old, False))
