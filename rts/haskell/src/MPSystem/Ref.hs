{-# LANGUAGE StaticPointers #-}

-- | Job-wide names for things that stay where they are. A PE sees only what it has put under a name,
-- which is usually the name's home.
module MPSystem.Ref
  (Ref, lifeOf, home, freshRef, newRef, wellKnownRef, companion, setRef, alterRef, lookupRef, allRefs, takeRef, freeRef, freeAllRefs)
where

import Control.Monad ((<$!>))
import Data.Binary (Binary (..))
import Data.Binary.Get (getWord32le)
import Data.Binary.Put (putWord32le)
import Data.Dynamic (Dynamic, Typeable, fromDynamic, toDyn)
import Data.IORef (IORef, atomicModifyIORef', atomicWriteIORef, newIORef, readIORef)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import MPSystem.Backend (Life (..), Pe)
import MPSystem.Node
import MPSystem.Sendable
import System.IO.Unsafe (unsafePerformIO)

-- | None is reused, even by a PE's next life, so a stale name finds nothing.
data Ref = Ref {serial :: !Int, lifeOf :: {-# UNPACK #-} !Life}
  deriving (Eq, Ord)

home :: Ref -> Pe
home = lifePe . lifeOf

instance Binary Ref where
  put (Ref number (Life pe life)) = put number <> putWord32le (fromIntegral pe) <> putWord32le (fromIntegral life)
  get = Ref <$> get <*> (Life <$> small <*> small)
    where
      small = fromIntegral <$> getWord32le

instance Encodable Ref

instance Sendable Ref where codec = static Codec

table :: IORef (Map Ref Dynamic)
table = unsafePerformIO (newIORef mempty)
{-# NOINLINE table #-}

lastSerial :: IORef Int
lastSerial = unsafePerformIO (newIORef 0)
{-# NOINLINE lastSerial #-}

freshRef :: IO Ref
freshRef = do
  life <- thisLife
  next <- atomicModifyIORef' lastSerial (\n -> (n + 1, n + 1))
  pure $! Ref next life

-- | Keeps the value, unevaluated, until 'takeRef' or 'freeRef'.
newRef :: Typeable a => a -> IO Ref
newRef value = do
  ref <- freshRef
  ref <$ setRef ref value

-- | The one name on each PE that the others know without being told.
wellKnownRef :: Life -> Ref
wellKnownRef = Ref 0

-- | A second name that comes with each fresh one.
companion :: Ref -> Ref
companion ref = ref {serial = negate (serial ref)}

setRef :: Typeable a => Ref -> a -> IO ()
setRef ref value = atomicModifyIORef' table (\t -> (Map.insert ref (toDyn value) t, ()))

alterRef :: Typeable a => Ref -> (Maybe a -> a) -> IO ()
alterRef ref change = atomicModifyIORef' table (\t -> (Map.insert ref (toDyn $! change (find ref t)) t, ()))

lookupRef :: Typeable a => Ref -> IO (Maybe a)
lookupRef ref = find ref <$!> readIORef table

-- | All that this PE keeps of one type.
allRefs :: Typeable a => IO [(Ref, a)]
allRefs = Map.toList . Map.mapMaybe fromDynamic <$> readIORef table

takeRef :: Typeable a => Ref -> IO (Maybe a)
takeRef ref = atomicModifyIORef' table (\t -> (Map.delete ref t, find ref t))

freeRef :: Ref -> IO ()
freeRef ref = atomicModifyIORef' table (\t -> (Map.delete ref t, ()))

freeAllRefs :: IO ()
freeAllRefs = atomicWriteIORef table mempty

find :: Typeable a => Ref -> Map Ref Dynamic -> Maybe a
find ref things = fromDynamic =<< Map.lookup ref things
