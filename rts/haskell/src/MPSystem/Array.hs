{-# LANGUAGE DefaultSignatures #-}
{-# LANGUAGE FlexibleContexts #-}
{-# LANGUAGE FlexibleInstances #-}
{-# LANGUAGE GADTs #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}
{-# LANGUAGE UndecidableInstances #-}
{-# OPTIONS_GHC -Wno-orphans #-}

-- | Makes vectors, arrays and complex numbers 'Sendable'. Storable and unboxed vectors and 'UArray'
-- travel as their bytes. It also gives vectors their 'Binary' instances, so a module cannot use both
-- this and @vector-binary-instances@.
module MPSystem.Array (StorableElement (..), UnboxedElement, UArrayElement, Index (..), Dict (..)) where

import Control.Monad ((<$!>))
import Data.Array (Array, Ix, bounds, listArray)
import Data.Array.Base (IArray, UArray (..))
import Data.Binary (Binary (..), Get, Put)
import Data.Binary.Put (execPut)
import Data.ByteString.Internal (fromForeignPtr, toForeignPtr)
import Data.Coerce (Coercible, coerce)
import Data.Complex (Complex (..))
import Data.Int (Int16, Int32, Int64, Int8)
import Data.Primitive (ByteArray (..), Prim, sizeOf, sizeofByteArray)
import Data.Proxy (Proxy (..))
import Data.Typeable (Typeable)
import qualified Data.Vector as Boxed
import qualified Data.Vector.Primitive as Primitive
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Storable.Mutable as Mutable
import Data.Vector.Unboxed.Base (Unbox, Vector (..))
import Data.Word (Word16, Word32, Word64, Word8)
import Foreign (Storable, castForeignPtr, plusForeignPtr)
import qualified Foreign
import MPSystem.Bytes
import MPSystem.Closure
import MPSystem.Constraint (Dict (..))
import MPSystem.Encoding
import MPSystem.Sendable

putByteArray :: ByteArray -> Int -> Int -> Put
putByteArray array offset count = put (fromByteArray array offset count)

getByteArray :: Get ByteArray
getByteArray = toByteArray <$!> get

instance Sendable a => Sendable (Complex a) where
  codec = static (\Codec -> Codec) `apply` codec @a
  putFormat1 (real :+ imaginary) = putFormat1 (real, imaginary)
  getFormat1 = uncurry (:+) <$!> getFormat1

-- Boxed.

instance Sendable a => Binary (Boxed.Vector a) where
  put = putManyFormat1
  get = Boxed.fromList <$!> getManyFormat1

instance Encodable a => Encodable (Boxed.Vector a) where
  encoder = encodeMany
  decoder = Boxed.fromList <$!> decoder
  definitions its = define its "boxed" (definitions (Proxy @a))

instance Sendable a => Sendable (Boxed.Vector a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | The indices of arrays: 'Int', and pairs and triples of indices. Another takes one line:
--
-- > instance Index Char where indexed = static Dict
class (Ix i, Sendable i) => Index i where
  indexed :: Closure (Dict (Index i))

instance Index Int where indexed = static Dict

instance (Index i, Index j) => Index (i, j) where
  indexed = static (\Dict Dict -> Dict) `apply` indexed @i `apply` indexed @j

instance (Index i, Index j, Index k) => Index (i, j, k) where
  indexed = static (\Dict Dict Dict -> Dict) `apply` indexed @i `apply` indexed @j `apply` indexed @k

instance (Index i, Sendable a) => Sendable (Array i a) where
  codec = static (\Dict Codec -> Codec) `apply` indexed @i `apply` codec @a
  putFormat1 array = putFormat1 (bounds array) <> putManyFormat1 array
  getFormat1 = getFormat1 >>= \range -> listArray range <$!> getManyFormat1

-- Storable.

-- | The elements of storable vectors. Yours, if it holds no pointer, takes one line:
--
-- > instance StorableElement Pixel where storable = static Dict
class (Storable a, Typeable a) => StorableElement a where
  storable :: Closure (Dict (StorableElement a))

instance Storable a => Binary (Storable.Vector a) where
  put vector = put (fromForeignPtr (castForeignPtr memory) 0 (count * Foreign.sizeOf (undefined :: a)))
    where
      (memory, count) = Storable.unsafeToForeignPtr0 vector
  get = do
    array <- getByteArray
    let (memory, offset, count) = toForeignPtr (fromByteArray array 0 (sizeofByteArray array))
    pure $! Storable.unsafeFromForeignPtr0 (memory `plusForeignPtr` offset) (count `quot` Foreign.sizeOf (undefined :: a))

instance (Storable a, Typeable a) => Encodable (Storable.Vector a) where
  encoder Travel = execPut . put
  encoder Identity = execPut . put . withZeroPadding
  definitions its = define its ("storable, of " ++ show (Foreign.sizeOf (undefined :: a)) ++ " bytes") id

-- | Between an element's fields lies whatever the memory held before.
withZeroPadding :: Storable a => Storable.Vector a -> Storable.Vector a
withZeroPadding vector = Storable.create $ do
  zeros <- Mutable.new (Storable.length vector)
  zeros <$ Storable.imapM_ (Mutable.write zeros) vector

instance StorableElement a => Sendable (Storable.Vector a) where
  codec = static (\Dict -> Codec) `apply` storable @a

instance StorableElement a => StorableElement (Complex a) where
  storable = static (\Dict -> Dict) `apply` storable @a

-- Unboxed.

-- | The elements of unboxed vectors: the primitive types, and complex numbers, pairs and triples of
-- them.
class (Unbox a, Typeable a) => UnboxedElement a where
  unboxed :: Closure (Dict (UnboxedElement a))
  putVector :: Vector a -> Put
  getVector :: Get (Vector a)
  default putVector :: (Prim a, Coercible (Vector a) (Primitive.Vector a)) => Vector a -> Put
  putVector = putPrimitive @a . coerce
  default getVector :: (Prim a, Coercible (Vector a) (Primitive.Vector a)) => Get (Vector a)
  getVector = coerce <$> getPrimitive @a

putPrimitive :: forall a. Prim a => Primitive.Vector a -> Put
putPrimitive (Primitive.Vector offset count array) = putByteArray array (offset * size) (count * size)
  where
    size = sizeOf (undefined :: a)

getPrimitive :: forall a. Prim a => Get (Primitive.Vector a)
getPrimitive = whole <$!> getByteArray
  where
    whole array = Primitive.Vector 0 (sizeofByteArray array `quot` sizeOf (undefined :: a)) array

instance UnboxedElement a => Binary (Vector a) where
  put = putVector
  get = getVector

instance UnboxedElement a => Encodable (Vector a) where
  definitions its = define its "unboxed" id

instance UnboxedElement a => Sendable (Vector a) where
  codec = static (\Dict -> Codec) `apply` unboxed @a

instance UnboxedElement Bool where
  unboxed = static Dict
  putVector (V_Bool bytes) = putPrimitive bytes
  getVector = V_Bool <$> getPrimitive

instance UnboxedElement a => UnboxedElement (Complex a) where
  unboxed = static (\Dict -> Dict) `apply` unboxed @a
  putVector (V_Complex pairs) = putVector pairs
  getVector = V_Complex <$> getVector

instance (UnboxedElement a, UnboxedElement b) => UnboxedElement (a, b) where
  unboxed = static (\Dict Dict -> Dict) `apply` unboxed @a `apply` unboxed @b
  putVector (V_2 count as bs) = put (count, as, bs)
  getVector = V_2 <$> get <*> get <*> get

instance (UnboxedElement a, UnboxedElement b, UnboxedElement c) => UnboxedElement (a, b, c) where
  unboxed = static (\Dict Dict Dict -> Dict) `apply` unboxed @a `apply` unboxed @b `apply` unboxed @c
  putVector (V_3 count as bs cs) = put (count, as, bs, cs)
  getVector = V_3 <$> get <*> get <*> get <*> get

-- UArray.

-- | The elements of a 'UArray': the primitive types.
class (IArray UArray a, Sendable a) => UArrayElement a where
  packed :: Closure (Dict (UArrayElement a))

instance (Index i, UArrayElement a) => Sendable (UArray i a) where
  codec = static (\Dict Dict -> Codec) `apply` indexed @i `apply` packed @a
  putFormat1 (UArray low high count bytes) =
    putFormat1 (low, high, count) <> putByteArray (ByteArray bytes) 0 (sizeofByteArray (ByteArray bytes))
  getFormat1 = do
    (low, high, count) <- getFormat1
    (\(ByteArray bytes) -> UArray low high count bytes) <$!> getByteArray

-- The primitive types.

instance StorableElement Bool where storable = static Dict
instance StorableElement Char where storable = static Dict
instance StorableElement Int where storable = static Dict
instance StorableElement Int8 where storable = static Dict
instance StorableElement Int16 where storable = static Dict
instance StorableElement Int32 where storable = static Dict
instance StorableElement Int64 where storable = static Dict
instance StorableElement Word where storable = static Dict
instance StorableElement Word8 where storable = static Dict
instance StorableElement Word16 where storable = static Dict
instance StorableElement Word32 where storable = static Dict
instance StorableElement Word64 where storable = static Dict
instance StorableElement Float where storable = static Dict
instance StorableElement Double where storable = static Dict

instance UnboxedElement Char where unboxed = static Dict
instance UnboxedElement Int where unboxed = static Dict
instance UnboxedElement Int8 where unboxed = static Dict
instance UnboxedElement Int16 where unboxed = static Dict
instance UnboxedElement Int32 where unboxed = static Dict
instance UnboxedElement Int64 where unboxed = static Dict
instance UnboxedElement Word where unboxed = static Dict
instance UnboxedElement Word8 where unboxed = static Dict
instance UnboxedElement Word16 where unboxed = static Dict
instance UnboxedElement Word32 where unboxed = static Dict
instance UnboxedElement Word64 where unboxed = static Dict
instance UnboxedElement Float where unboxed = static Dict
instance UnboxedElement Double where unboxed = static Dict

instance UArrayElement Bool where packed = static Dict
instance UArrayElement Char where packed = static Dict
instance UArrayElement Int where packed = static Dict
instance UArrayElement Int8 where packed = static Dict
instance UArrayElement Int16 where packed = static Dict
instance UArrayElement Int32 where packed = static Dict
instance UArrayElement Int64 where packed = static Dict
instance UArrayElement Word where packed = static Dict
instance UArrayElement Word8 where packed = static Dict
instance UArrayElement Word16 where packed = static Dict
instance UArrayElement Word32 where packed = static Dict
instance UArrayElement Word64 where packed = static Dict
instance UArrayElement Float where packed = static Dict
instance UArrayElement Double where packed = static Dict
