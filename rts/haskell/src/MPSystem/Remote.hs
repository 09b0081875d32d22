{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Values that stay where they are until some PE asks for them.
module MPSystem.Remote (Remote, release, fetch, discard) where

import Control.Exception (throwIO)
import Data.Binary (Binary)
import Data.Typeable (Typeable)
import MPSystem.Backend
import MPSystem.Closure
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable

-- | A small handle to a value on some PE. Sending the handle does not move the value.
newtype Remote a = Remote Ref
  deriving (Binary)

type role Remote nominal

instance Typeable a => Encodable (Remote a) where definitions = defineHandle

instance Sendable a => Sendable (Remote a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | Keeps a value on this PE, as it is, until it is fetched.
release :: Sendable a => a -> IO (Remote a)
release value = Remote <$> newRef value

-- | Has the value's own PE evaluate it, send it straight here and forget it. A second fetch throws.
fetch :: forall a. Sendable a => Remote a -> IO a
fetch (Remote ref) = runIn (lifeOf ref) (static surrender `apply` codec @a <@> ref)

-- | Has the value's own PE forget it, unevaluated. It does nothing if the value is gone already.
discard :: Remote a -> IO ()
discard (Remote ref) = awaitEnds . pure =<< askIn (lifeOf ref) (static freeRef <@> ref)

surrender :: Codec a -> Ref -> IO a
surrender Codec ref =
  takeRef ref >>= maybe (throwIO (JobError "this remote value has already been fetched or discarded")) pure
