{-# LANGUAGE FlexibleInstances #-}
{-# LANGUAGE GADTs #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | The types whose values can be arguments, results and messages.
module MPSystem.Sendable
  ( Sendable (..),
    Codec (..),
    (<@>),
    standingFor,
    withHandle,
    serialise,
    putValue,
    getValue,
    encodeValue,
    decodeValue,
    ($!!),
    Encodable (..),
    defineHandle,
    identify,
    putManyFormat1,
    getManyFormat1,
  )
where

import Control.Monad (guard, (<$!>))
import Data.Binary (Binary (..), Get, Put, decode, encode, getWord8, putWord8)
import Data.Binary.Get (runGet)
import Data.Binary.Put (execPut, putBuilder)
import Data.ByteString (ByteString)
import Data.ByteString.Builder.Extra (defaultChunkSize, toLazyByteStringWith, untrimmedStrategy)
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Short (ShortByteString)
import qualified Data.Functor.Identity as Functor
import Data.Int (Int16, Int32, Int64, Int8)
import Data.IntMap (IntMap)
import qualified Data.IntMap as IntMap
import Data.IntSet (IntSet)
import Data.List.NonEmpty (NonEmpty)
import Data.Map (Map)
import qualified Data.Map as Map
import Data.Proxy (Proxy (..))
import Data.Ratio (Ratio)
import Data.Semigroup (All, Any, Max, Min, Product, Sum)
import Data.Sequence (Seq)
import qualified Data.Sequence as Seq
import Data.Set (Set)
import qualified Data.Set as Set
import Data.Text (Text)
import qualified Data.Text.Lazy as LazyText
import Data.Tree (Tree)
import Data.Void (Void)
import Data.Word (Word16, Word32, Word64, Word8)
import MPSystem.Closure
import MPSystem.Encoding
import Numeric.Natural (Natural)
import Type.Reflection (SomeTypeRep (..), TypeRep, Typeable, typeRep, withTypeable)
import Unsafe.Coerce (unsafeCoerce)

-- | A type whose values another PE can rebuild, bit for bit. For one that derives
-- 'GHC.Generics.Generic' and 'Binary', an instance is one line:
--
-- > instance Sendable Board where codec = static Codec
--
-- A type with a parameter passes that parameter's codec on:
--
-- > instance Sendable a => Sendable (Tree a) where
-- >   codec = static (\Codec -> Codec) `apply` codec @a
class (Binary a, Encodable a) => Sendable a where
  codec :: Closure (Codec a)

  -- | As journals of format 1 hold it: by 'Binary', except for the floating types and containers.
  putFormat1 :: a -> Put
  putFormat1 = put

  getFormat1 :: Get a
  getFormat1 = get

-- | A 'Sendable' instance as a value. Matching on it brings the instance into scope, which is how
-- polymorphic code inside @static@ gets one.
data Codec a where
  Codec :: Sendable a => Codec a

infixl 4 <@>

-- | Gives a closure an argument, which is evaluated fully when the closure is sent.
(<@>) :: forall a b. Sendable a => Closure (a -> b) -> a -> Closure b
function <@> argument = function `apply` (rebuilt `knownToBe` argument `standingFor` argument)
  where
    rebuilt = static (\Codec -> decodeValue) `apply` codec @a `apply` literal (encodeValue argument)

-- | A journal then knows the closure by this value, and not by the bytes within it.
standingFor :: forall a b. Sendable b => Closure a -> b -> Closure a
standingFor closure value =
  closure `knownAs` Argument (identify value) (serialise (putFormat1 value)) (withHandle (Proxy @b))

-- | The type's name, if it holds a handle.
withHandle :: forall a. Sendable a => Proxy a -> Maybe String
withHandle its = show (typeRep @a) <$ guard (holdsHandle its)

-- | A large 'ByteString' within it becomes a chunk of the result, and is not copied.
serialise :: Put -> Lazy.ByteString
-- Most values are far smaller than the usual first chunk of 4 KiB.
serialise = toLazyByteStringWith (untrimmedStrategy 256 defaultChunkSize) mempty . execPut

putValue :: Sendable a => a -> Put
putValue = putBuilder . encoder Travel

getValue :: Sendable a => Get a
getValue = decoder

encodeValue :: Sendable a => a -> Lazy.ByteString
encodeValue = serialise . putValue

decodeValue :: Sendable a => Lazy.ByteString -> a
decodeValue = runGet getValue

-- | Bytes that are the same for equal values, in any run.
identify :: Sendable a => a -> Lazy.ByteString
identify = serialise . putBuilder . encoder Identity

-- | Evaluates the argument fully first, so that a lazy result cannot put off its task's work.
($!!) :: Sendable a => (a -> b) -> a -> b
function $!! value = Lazy.length (encodeValue value) `seq` function value

infixr 0 $!!

putManyFormat1 :: (Foldable f, Sendable a) => f a -> Put
putManyFormat1 values = put (length values) <> foldMap putFormat1 values

getManyFormat1 :: Sendable a => Get [a]
getManyFormat1 = decodeMany getFormat1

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
instance Sendable (Ratio Integer) where codec = static Codec
instance Sendable (Ratio Int) where codec = static Codec
instance Sendable ByteString where codec = static Codec
instance Sendable Lazy.ByteString where codec = static Codec
instance Sendable ShortByteString where codec = static Codec
instance Sendable Text where codec = static Codec
instance Sendable LazyText.Text where codec = static Codec
instance Sendable IntSet where codec = static Codec
instance Sendable Void where codec = static Codec
instance Sendable Any where codec = static Codec
instance Sendable All where codec = static Codec

instance Sendable Float where
  codec = static Codec
  putFormat1 = putValue
  getFormat1 = getValue

instance Sendable Double where
  codec = static Codec
  putFormat1 = putValue
  getFormat1 = getValue

instance Sendable a => Sendable [a] where
  codec = static (\Codec -> Codec) `apply` codec @a
  putFormat1 = putManyFormat1
  getFormat1 = getManyFormat1

instance Sendable a => Sendable (Maybe a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putFormat1 = putFormat1 . maybe (Left ()) Right
  getFormat1 = either (\() -> Nothing) Just <$!> getFormat1

instance Sendable a => Sendable (Seq a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putFormat1 = putManyFormat1
  getFormat1 = Seq.fromList <$!> getManyFormat1

instance Sendable a => Sendable (Set a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putFormat1 = putManyFormat1
  getFormat1 = Set.fromDistinctAscList <$!> getManyFormat1

instance Sendable a => Sendable (IntMap a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putFormat1 = putManyFormat1 . IntMap.toAscList
  getFormat1 = IntMap.fromDistinctAscList <$!> getManyFormat1

instance (Sendable a, Sendable b) => Sendable (Either a b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b
  putFormat1 = either (\left -> putWord8 0 <> putFormat1 left) (\right -> putWord8 1 <> putFormat1 right)
  getFormat1 = getWord8 >>= \tag -> if tag == 0 then Left <$> getFormat1 else Right <$> getFormat1

instance (Sendable a, Sendable b) => Sendable (Map a b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b
  putFormat1 = putManyFormat1 . Map.toAscList
  getFormat1 = Map.fromDistinctAscList <$!> getManyFormat1

instance (Sendable a, Sendable b) => Sendable (a, b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b
  putFormat1 (a, b) = putFormat1 a <> putFormat1 b
  getFormat1 = (,) <$> getFormat1 <*> getFormat1

instance (Sendable a, Sendable b, Sendable c) => Sendable (a, b, c) where
  codec = static (\Codec Codec Codec -> Codec) `apply` codec @a `apply` codec @b `apply` codec @c
  putFormat1 (a, b, c) = putFormat1 a <> putFormat1 b <> putFormat1 c
  getFormat1 = (,,) <$> getFormat1 <*> getFormat1 <*> getFormat1

instance (Sendable a, Sendable b, Sendable c, Sendable d) => Sendable (a, b, c, d) where
  codec =
    static (\Codec Codec Codec Codec -> Codec)
      `apply` codec @a `apply` codec @b `apply` codec @c `apply` codec @d

instance (Sendable a, Sendable b, Sendable c, Sendable d, Sendable e) => Sendable (a, b, c, d, e) where
  codec =
    static (\Codec Codec Codec Codec Codec -> Codec)
      `apply` codec @a `apply` codec @b `apply` codec @c `apply` codec @d `apply` codec @e

instance (Sendable a, Sendable b, Sendable c, Sendable d, Sendable e, Sendable f) => Sendable (a, b, c, d, e, f) where
  codec =
    static (\Codec Codec Codec Codec Codec Codec -> Codec)
      `apply` codec @a `apply` codec @b `apply` codec @c `apply` codec @d `apply` codec @e `apply` codec @f

instance (Sendable a, Sendable b, Sendable c, Sendable d, Sendable e, Sendable f, Sendable g) => Sendable (a, b, c, d, e, f, g) where
  codec =
    static (\Codec Codec Codec Codec Codec Codec Codec -> Codec)
      `apply` codec @a `apply` codec @b `apply` codec @c `apply` codec @d `apply` codec @e `apply` codec @f `apply` codec @g

instance Sendable a => Sendable (NonEmpty a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Tree a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Functor.Identity a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Sum a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Product a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Min a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Max a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Typeable a => Sendable (Closure a) where
  codec = static codecOfClosure `apply` literal (encode (SomeTypeRep (typeRep @a)))

-- | The bytes are those of the type @a@.
codecOfClosure :: forall a. Lazy.ByteString -> Codec (Closure a)
codecOfClosure bytes = case decode bytes of
  SomeTypeRep its -> withTypeable (unsafeCoerce its :: TypeRep a) Codec
