{-# LANGUAGE StaticPointers #-}

-- | Job-wide names for things that stay where they are. A PE sees only what it has put under a name,
-- which is usually the name's home.
module MPSystem.Ref
  (Ref, home, freshRef, newRef, wellKnownRef, setRef, lookupRef, takeRef, freeRef, freeAllRefs)
where

import Control.Monad ((<$!>))
import Data.Binary (Binary (..))
import Data.Dynamic (Dynamic, Typeable, fromDynamic, toDyn)
import Data.IORef (IORef, atomicModifyIORef', atomicWriteIORef, newIORef, readIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import MPSystem.Backend (Pe)
import MPSystem.Node
import MPSystem.Sendable
import System.IO.Unsafe (unsafePerformIO)

-- | A serial number times 'maxPes', plus the home less 1. None is reused, so a stale name finds
-- nothing.
newtype Ref = Ref {key :: Int}
  deriving (Eq, Ord)

maxPes :: Int
maxPes = 1048576

home :: Ref -> Pe
home ref = key ref `rem` maxPes + 1

instance Binary Ref where
  put = put . key
  get = Ref <$> get

instance Encodable Ref

instance Sendable Ref where codec = static Codec

table :: IORef (IntMap Dynamic)
table = unsafePerformIO (newIORef mempty)
{-# NOINLINE table #-}

lastSerial :: IORef Int
lastSerial = unsafePerformIO (newIORef 0)
{-# NOINLINE lastSerial #-}

freshRef :: IO Ref
freshRef = do
  pe <- thisPe
  serial <- atomicModifyIORef' lastSerial (\n -> (n + 1, n + 1))
  pure $! Ref (serial * maxPes + pe - 1)

-- | Keeps the value, unevaluated, until 'takeRef' or 'freeRef'.
newRef :: Typeable a => a -> IO Ref
newRef value = do
  ref <- freshRef
  ref <$ setRef ref value

-- | The one name on each PE that the others know without being told.
wellKnownRef :: Pe -> Ref
wellKnownRef pe = Ref (pe - 1)

setRef :: Typeable a => Ref -> a -> IO ()
setRef ref value = atomicModifyIORef' table (\t -> (IntMap.insert (key ref) (toDyn value) t, ()))

lookupRef :: Typeable a => Ref -> IO (Maybe a)
lookupRef ref = find ref <$!> readIORef table

takeRef :: Typeable a => Ref -> IO (Maybe a)
takeRef ref = atomicModifyIORef' table (\t -> (IntMap.delete (key ref) t, find ref t))

freeRef :: Ref -> IO ()
freeRef ref = atomicModifyIORef' table (\t -> (IntMap.delete (key ref) t, ()))

freeAllRefs :: IO ()
freeAllRefs = atomicWriteIORef table mempty

find :: Typeable a => Ref -> IntMap Dynamic -> Maybe a
find ref things = fromDynamic =<< IntMap.lookup (key ref) things
