{-# LANGUAGE GADTs #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | The types whose values can be arguments, results and messages.
module MPSystem.Sendable
  (Sendable (..), Codec (..), (<@>), serialise, encodeValue, decodeValue, putMany, getMany, ($!!))
where

import Control.Monad ((<$!>))
import Data.Binary (Binary (..), Get, Put, getWord8, putWord8)
import Data.Binary.Get (runGet)
import Data.Binary.Put (execPut)
import Data.ByteString (ByteString)
import Data.ByteString.Builder.Extra (defaultChunkSize, toLazyByteStringWith, untrimmedStrategy)
import qualified Data.ByteString.Lazy as Lazy
import Data.Int (Int16, Int32, Int64, Int8)
import Data.IntMap (IntMap)
import qualified Data.IntMap as IntMap
import Data.IntSet (IntSet)
import Data.Map (Map)
import qualified Data.Map as Map
import Data.Sequence (Seq)
import qualified Data.Sequence as Seq
import Data.Set (Set)
import qualified Data.Set as Set
import Data.Text (Text)
import Data.Typeable (Typeable)
import Data.Word (Word16, Word32, Word64, Word8)
import GHC.Float (castDoubleToWord64, castFloatToWord32, castWord32ToFloat, castWord64ToDouble)
import MPSystem.Closure
import Numeric.Natural (Natural)

-- | A type with a 'Binary' instance that another PE can find. An instance is one line:
--
-- > instance Sendable Board where codec = static Codec
--
-- A type with a parameter passes that parameter's codec on:
--
-- > instance Sendable a => Sendable (Tree a) where
-- >   codec = static (\Codec -> Codec) `apply` codec @a
class (Binary a, Typeable a) => Sendable a where
  codec :: Closure (Codec a)

  -- | How it travels. The library's own instances depart from 'Binary' where that loses bits. Users'
  -- journals hold this encoding, so it cannot change without a new version of their format.
  putValue :: a -> Put
  putValue = put

  getValue :: Get a
  getValue = get

-- | A 'Sendable' instance as a value. Matching on it brings the instance into scope, which is how
-- polymorphic code inside @static@ gets one.
data Codec a where
  Codec :: Sendable a => Codec a

infixl 4 <@>

-- | Gives a closure an argument, which is evaluated fully when the closure is sent.
(<@>) :: forall a b. Sendable a => Closure (a -> b) -> a -> Closure b
function <@> argument = function `apply` (rebuilt `knownToBe` argument)
  where
    rebuilt = static (\Codec -> decodeValue) `apply` codec @a `apply` literal (encodeValue argument)

-- | A large 'ByteString' within it becomes a chunk of the result, and is not copied.
serialise :: Put -> Lazy.ByteString
-- Most values are far smaller than the usual first chunk of 4 KiB.
serialise = toLazyByteStringWith (untrimmedStrategy 256 defaultChunkSize) mempty . execPut

encodeValue :: Sendable a => a -> Lazy.ByteString
encodeValue = serialise . putValue

decodeValue :: Sendable a => Lazy.ByteString -> a
decodeValue = runGet getValue

-- | Evaluates the argument fully first, so that a lazy result cannot put off its task's work.
($!!) :: Sendable a => (a -> b) -> a -> b
function $!! value = Lazy.length (encodeValue value) `seq` function value

infixr 0 $!!

putMany :: (Foldable f, Sendable a) => f a -> Put
putMany values = put (length values) <> foldMap putValue values

getMany :: Sendable a => Get [a]
getMany = get >>= go []
  where
    go done left
      | left <= (0 :: Int) = pure $! reverse done
      | otherwise = getValue >>= \value -> value `seq` go (value : done) (left - 1)

instance Sendable () where codec = static Codec
instance Sendable Bool where codec = static Codec
instance Sendable Ordering where codec = static Codec
instance Sendable Char where codec = static Codec
instance Sendable Int where codec = static Codec
instance Sendable Int8 where codec = static Codec
instance Sendable Int16 where codec = static Codec
instance Sendable Int32 where codec = static Codec
instance Sendable Int64 where codec = static Codec
instance Sendable Integer where codec = static Codec
instance Sendable Word where codec = static Codec
instance Sendable Word8 where codec = static Codec
instance Sendable Word16 where codec = static Codec
instance Sendable Word32 where codec = static Codec
instance Sendable Word64 where codec = static Codec
instance Sendable Natural where codec = static Codec
instance Sendable ByteString where codec = static Codec
instance Sendable Lazy.ByteString where codec = static Codec
instance Sendable Text where codec = static Codec
instance Sendable IntSet where codec = static Codec

instance Sendable Float where
  codec = static Codec
  putValue = put . castFloatToWord32
  getValue = castWord32ToFloat <$!> get

instance Sendable Double where
  codec = static Codec
  putValue = put . castDoubleToWord64
  getValue = castWord64ToDouble <$!> get

instance Sendable a => Sendable [a] where
  codec = static (\Codec -> Codec) `apply` codec @a
  putValue = putMany
  getValue = getMany

instance Sendable a => Sendable (Maybe a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putValue = putValue . maybe (Left ()) Right
  getValue = either (\() -> Nothing) Just <$!> getValue

instance Sendable a => Sendable (Seq a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putValue = putMany
  getValue = Seq.fromList <$!> getMany

instance Sendable a => Sendable (Set a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putValue = putMany
  getValue = Set.fromDistinctAscList <$!> getMany

instance Sendable a => Sendable (IntMap a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putValue = putMany . IntMap.toAscList
  getValue = IntMap.fromDistinctAscList <$!> getMany

instance (Sendable a, Sendable b) => Sendable (Either a b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b
  putValue = either (\left -> putWord8 0 <> putValue left) (\right -> putWord8 1 <> putValue right)
  getValue = getWord8 >>= \tag -> if tag == 0 then Left <$> getValue else Right <$> getValue

instance (Sendable a, Sendable b) => Sendable (Map a b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b
  putValue = putMany . Map.toAscList
  getValue = Map.fromDistinctAscList <$!> getMany

instance (Sendable a, Sendable b) => Sendable (a, b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b
  putValue (a, b) = putValue a <> putValue b
  getValue = (,) <$> getValue <*> getValue

instance (Sendable a, Sendable b, Sendable c) => Sendable (a, b, c) where
  codec = static (\Codec Codec Codec -> Codec) `apply` codec @a `apply` codec @b `apply` codec @c
  putValue (a, b, c) = putValue a <> putValue b <> putValue c
  getValue = (,,) <$> getValue <*> getValue <*> getValue
