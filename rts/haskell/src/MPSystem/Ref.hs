{-# LANGUAGE StaticPointers #-}

-- | Job-wide names for things that stay on one PE. Only that PE can look them up.
module MPSystem.Ref
  (Ref, home, freshRef, newRef, wellKnownRef, setRef, lookupRef, takeRef, freeRef)
where

import Data.Binary (Binary (..))
import Data.Dynamic (Dynamic, Typeable, fromDynamic, toDyn)
import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import MPSystem.Backend (Pe)
import MPSystem.Node
import MPSystem.Sendable
import System.IO.Unsafe (unsafePerformIO)

-- | Keys are never reused, so a stale name finds nothing.
data Ref = Ref {home :: !Pe, key :: !Int}
  deriving (Eq, Ord)

instance Binary Ref where
  put ref = put (home ref) <> put (key ref)
  get = Ref <$> get <*> get

instance Sendable Ref where codec = static Codec

table :: IORef (IntMap Dynamic)
table = unsafePerformIO (newIORef mempty)
{-# NOINLINE table #-}

lastKey :: IORef Int
lastKey = unsafePerformIO (newIORef 0)
{-# NOINLINE lastKey #-}

freshRef :: IO Ref
freshRef = Ref <$> thisPe <*> atomicModifyIORef' lastKey (\n -> (n + 1, n + 1))

-- | Keeps the value, unevaluated, until 'takeRef' or 'freeRef'.
newRef :: Typeable a => a -> IO Ref
newRef value = do
  ref <- freshRef
  ref <$ setRef ref value

-- | The one name on each PE that the others know without being told.
wellKnownRef :: Pe -> Ref
wellKnownRef pe = Ref pe 0

setRef :: Typeable a => Ref -> a -> IO ()
setRef ref value = atomicModifyIORef' table (\t -> (IntMap.insert (key ref) (toDyn value) t, ()))

lookupRef :: Typeable a => Ref -> IO (Maybe a)
lookupRef ref = find ref <$> readIORef table

takeRef :: Typeable a => Ref -> IO (Maybe a)
takeRef ref = atomicModifyIORef' table (\t -> (IntMap.delete (key ref) t, find ref t))

freeRef :: Ref -> IO ()
freeRef ref = atomicModifyIORef' table (\t -> (IntMap.delete (key ref) t, ()))

find :: Typeable a => Ref -> IntMap Dynamic -> Maybe a
find ref things = fromDynamic =<< IntMap.lookup (key ref) things
