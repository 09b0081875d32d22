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
import MPSystem.Backend (JobError (..))
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable

-- | A small handle, which any task may be given.
newtype Best a = Best Ref
  deriving (Binary)

type role Best nominal

instance Typeable a => Encodable (Best a) where definitions = defineHandle

instance Sendable a => Sendable (Best a) where
  codec = static (\Codec -> Codec) `apply` codec @a

data Copy a = Copy {isBetter :: a -> a -> Bool, current :: IORef a}

-- | @withBest isBetter initial action@, where @isBetter new old@ is as @(>)@ or @(<)@. It gives the
-- action's result, and the best of all the values that any PE offered before the action returned.
withBest :: forall a r. Sendable a => Closure (a -> a -> Bool) -> a -> (Best a -> IO r) -> IO (r, a)
withBest better initial action = do
  ref <- freshRef
  let best = Best ref
      pick old new = if unclosure better new old then new else old
  (`finally` everywhere (static freeRef <@> ref)) $ do
    void (everywhere (static begin `apply` codec @a `apply` better <@> initial <@> ref))
    result <- action best
    (,) result . foldl1' pick <$> everywhere (static (\Codec -> readBest) `apply` codec @a <@> best)

begin :: Codec a -> (a -> a -> Bool) -> a -> Ref -> IO ()
begin Codec better initial ref = setRef ref . Copy better =<< newIORef initial

ownCopy :: Typeable a => Best a -> IO (Copy a)
ownCopy (Best ref) = lookupRef ref >>= maybe (throwIO (JobError "this best value was used outside its withBest")) pure

-- | The best that this PE has heard of. Another may have a better one on its way.
readBest :: (MonadIO m, Sendable a) => Best a -> m a
readBest best = liftIO (readIORef . current =<< ownCopy best)

-- | Offers a value, which is kept if it is better. The other PEs are then told, without waiting.
improve :: forall m a. (MonadIO m, Sendable a) => Best a -> a -> m ()
improve best value = liftIO $ do
  copy <- ownCopy best
  promising <- isBetter copy value <$> readIORef (current copy)
  kept <- if promising then keep copy $!! value else pure False
  here <- thisPe
  when kept $ do
    others <- filter (/= here) <$> allPes
    forM_ others (`askAt` (static hear `apply` codec @a <@> best <@> value))

hear :: Codec a -> Best a -> a -> IO ()
hear Codec best value = ownCopy best >>= \copy -> void (keep copy value)

keep :: Copy a -> a -> IO Bool
keep copy value = atomicModifyIORef' (current copy) (\old -> if isBetter copy value old then (value, True) else (old, False))
