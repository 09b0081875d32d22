{-# LANGUAGE AllowAmbiguousTypes #-}
{-# LANGUAGE ConstraintKinds #-}
{-# LANGUAGE DataKinds #-}
{-# LANGUAGE DefaultSignatures #-}
{-# LANGUAGE EmptyCase #-}
{-# LANGUAGE FlexibleContexts #-}
{-# LANGUAGE FlexibleInstances #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE TypeApplications #-}
{-# LANGUAGE TypeFamilies #-}
{-# LANGUAGE TypeOperators #-}
{-# LANGUAGE UndecidableInstances #-}

-- | Values as bytes, with every bit kept. Users' journals hold this encoding, so it cannot change
-- without a new version of their format.
module MPSystem.Encoding
  (Encodable (..), Purpose (..), Definitions, define, defineHandle, holdsHandle, encodeMany, decodeMany)
where

import Control.Monad ((<$!>))
import Data.Array.Base (IArray, UArray (..))
import Data.Array.IArray (Array, Ix, bounds, elems, listArray)
import Data.Binary (Binary (..), Get, getWord8)
import Data.Binary.Get (getWord32be, getWord64be)
import Data.Binary.Put (execPut)
import Data.ByteString (ByteString)
import Data.ByteString.Builder (Builder, int64BE, word32BE, word64BE, word8)
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Short (ShortByteString)
import Data.Fixed (Fixed)
import Data.Int (Int16, Int32, Int64, Int8)
import Data.IntMap (IntMap)
import qualified Data.IntMap as IntMap
import Data.IntSet (IntSet)
import Data.Kind (Constraint, Type)
import Data.List (intercalate)
import Data.Map (Map)
import qualified Data.Map as Map
import Data.Primitive (ByteArray (..), sizeofByteArray)
import Data.Proxy (Proxy (..))
import Data.Sequence (Seq)
import qualified Data.Sequence as Seq
import Data.Set (Set)
import qualified Data.Set as Set
import Data.Text (Text)
import qualified Data.Text.Lazy as LazyText
import Data.Typeable (TypeRep, Typeable, typeRep)
import Data.Word (Word16, Word32, Word64, Word8)
import GHC.Float (castDoubleToWord64, castFloatToWord32, castWord32ToFloat, castWord64ToDouble)
import GHC.Generics
import GHC.Real (Ratio (..))
import GHC.TypeLits (ErrorMessage (..), TypeError)
import MPSystem.Bytes
import Numeric.Natural (Natural)

data Purpose
  = -- | To be decoded.
    Travel
  | -- | To be compared with a later run's, so equal values must give equal bytes.
    Identity

-- | How the types within a type are made, so that a journal can tell when one has changed.
type Definitions = Map TypeRep String

-- | Every type with a 'Generic' instance has this one too, if the types of its fields do. For any
-- other, an empty instance says that its 'Binary' instance keeps all of a value:
--
-- > instance Encodable Interned
--
-- That is not so if it uses the 'Binary' instance of 'Double' or 'Float', which turns a NaN into an
-- infinity and -0.0 into 0.0.
class Typeable a => Encodable a where
  encoder :: Purpose -> a -> Builder
  default encoder :: Binary a => Purpose -> a -> Builder
  encoder _ = execPut . put
  {-# INLINE encoder #-}

  decoder :: Get a
  default decoder :: Binary a => Get a
  decoder = get
  {-# INLINE decoder #-}

  definitions :: Proxy a -> Definitions -> Definitions
  definitions _ = id

-- | Adds the type's own text, and then those of its parts, unless it is there already.
define :: Typeable a => Proxy a -> String -> (Definitions -> Definitions) -> Definitions -> Definitions
define its text parts known
  | typeRep its `Map.member` known = known
  | otherwise = parts (Map.insert (typeRep its) text known)

-- | For a type whose values mean something to one job alone.
defineHandle :: Typeable a => Proxy a -> Definitions -> Definitions
defineHandle its = define its "a handle" id

holdsHandle :: Encodable a => Proxy a -> Bool
holdsHandle its = "a handle" `elem` definitions its mempty

partsOf :: forall a. Encodable a => Definitions -> Definitions
partsOf = definitions (Proxy @a)

-- Types that derive Generic.

-- | GHC shows the message only if it cannot work this out, which is when there is no 'Rep'.
type family Explained (message :: Constraint) (rep :: Type -> Type) :: Constraint where
  Explained _ V1 = ((), ())
  Explained _ _ = ()

type NeedsGeneric a =
  'Text "mpsystem cannot see inside " ':<>: 'ShowType a ':<>: 'Text ", so it cannot send every bit of it."
    ':$$: 'Text "Add Generic to what the type derives. For a vector, import MPSystem.Array ()."
    ':$$: 'Text "Or, if its Binary instance uses no Double or Float, import MPSystem.Constraint and write:"
    ':$$: 'Text "    instance Encodable (" ':<>: 'ShowType a ':<>: 'Text ")"

instance
  {-# OVERLAPPABLE #-}
  (Explained (TypeError (NeedsGeneric a)) (Rep a), Typeable a, Generic a, Constructors (Rep a)) =>
  Encodable a
  where
  encoder purpose = encodeConstructor purpose tag 0 . from
    where
      tag index
        | count @(Rep a) == 1 = mempty
        | count @(Rep a) <= 256 = word8 (fromIntegral index)
        | otherwise = word32BE (fromIntegral index)
  {-# INLINE encoder #-}
  decoder = tag >>= \index -> to <$!> decodeConstructor index
    where
      tag
        | count @(Rep a) == 1 = pure 0
        | count @(Rep a) <= 256 = fromIntegral <$> getWord8
        | otherwise = fromIntegral <$> getWord32be
  {-# INLINE decoder #-}
  definitions its = define its (intercalate " | " (alternatives @(Rep a))) (partsOfAll @(Rep a))

instance
  ( TypeError
      ( 'Text "A function cannot be sent, but this type holds one: " ':<>: 'ShowType (a -> b)
          ':$$: 'Text "Hold a Closure instead. Or, if the Binary instance of the type T that holds it"
          ':$$: 'Text "uses no Double or Float, import MPSystem.Constraint and write: instance Encodable T"
      ),
    Typeable (a -> b)
  ) =>
  Encodable (a -> b)
  where
  encoder = error "ruled out by its type"
  decoder = error "ruled out by its type"

class Constructors (f :: Type -> Type) where
  count :: Int

  -- | Given how to write a constructor's number, and that of the first of these.
  encodeConstructor :: Purpose -> (Int -> Builder) -> Int -> f x -> Builder

  decodeConstructor :: Int -> Get (f x)
  alternatives :: [String]
  partsOfAll :: Definitions -> Definitions

instance Constructors f => Constructors (D1 c f) where
  count = count @f
  {-# INLINE count #-}
  encodeConstructor purpose tag first = encodeConstructor purpose tag first . unM1
  {-# INLINE encodeConstructor #-}
  decodeConstructor index = M1 <$> decodeConstructor index
  {-# INLINE decodeConstructor #-}
  alternatives = alternatives @f
  partsOfAll = partsOfAll @f

instance Constructors V1 where
  count = 0
  encodeConstructor _ _ _ value = case value of {}
  decodeConstructor _ = fail "a type with no values"
  alternatives = []
  partsOfAll = id

instance (Constructors f, Constructors g) => Constructors (f :+: g) where
  count = count @f + count @g
  {-# INLINE count #-}
  encodeConstructor purpose tag first (L1 left) = encodeConstructor purpose tag first left
  encodeConstructor purpose tag first (R1 right) = encodeConstructor purpose tag (first + count @f) right
  {-# INLINE encodeConstructor #-}
  decodeConstructor index
    | index < count @f = L1 <$> decodeConstructor index
    | otherwise = R1 <$> decodeConstructor (index - count @f)
  {-# INLINE decodeConstructor #-}
  alternatives = alternatives @f ++ alternatives @g
  partsOfAll = partsOfAll @g . partsOfAll @f

instance (Constructor c, Fields f) => Constructors (C1 c f) where
  count = 1
  {-# INLINE count #-}
  encodeConstructor purpose tag index (M1 fields) = tag index <> encodeFields purpose fields
  {-# INLINE encodeConstructor #-}
  decodeConstructor _ = M1 <$> decodeFields
  {-# INLINE decodeConstructor #-}
  alternatives = [unwords (conName (undefined :: C1 c f x) : fieldNames @f)]
  partsOfAll = partsOfFields @f

class Fields (f :: Type -> Type) where
  encodeFields :: Purpose -> f x -> Builder
  decodeFields :: Get (f x)
  fieldNames :: [String]
  partsOfFields :: Definitions -> Definitions

instance Fields U1 where
  encodeFields _ U1 = mempty
  {-# INLINE encodeFields #-}
  decodeFields = pure U1
  {-# INLINE decodeFields #-}
  fieldNames = []
  partsOfFields = id

instance (Fields f, Fields g) => Fields (f :*: g) where
  encodeFields purpose (left :*: right) = encodeFields purpose left <> encodeFields purpose right
  {-# INLINE encodeFields #-}
  decodeFields = (:*:) <$> decodeFields <*> decodeFields
  {-# INLINE decodeFields #-}
  fieldNames = fieldNames @f ++ fieldNames @g
  partsOfFields = partsOfFields @g . partsOfFields @f

instance (Selector s, Encodable a) => Fields (S1 s (K1 i a)) where
  encodeFields purpose (M1 (K1 value)) = encoder purpose value
  {-# INLINE encodeFields #-}
  decodeFields = decoder >>= \value -> value `seq` pure (M1 (K1 value))
  {-# INLINE decodeFields #-}
  fieldNames = ["(" ++ concat [name ++ " :: " | not (null name)] ++ show (typeRep (Proxy @a)) ++ ")"]
    where
      name = selName (undefined :: S1 s (K1 i a) x)
  partsOfFields = partsOf @a

-- The usual types.

instance Encodable ()
instance Encodable Bool
instance Encodable Ordering
instance Encodable Char
instance Encodable Int
instance Encodable Int8
instance Encodable Int16
instance Encodable Int32
instance Encodable Int64
instance Encodable Integer
instance Encodable Word
instance Encodable Word8
instance Encodable Word16
instance Encodable Word32
instance Encodable Word64
instance Encodable Natural
instance Encodable ByteString
instance Encodable Lazy.ByteString
instance Encodable ShortByteString
instance Encodable Text
instance Encodable LazyText.Text
instance Encodable IntSet
instance Typeable (resolution :: Type) => Encodable (Fixed resolution)

instance Encodable Float where
  encoder _ = word32BE . castFloatToWord32
  decoder = castWord32ToFloat <$!> getWord32be

instance Encodable Double where
  encoder _ = word64BE . castDoubleToWord64
  decoder = castWord64ToDouble <$!> getWord64be

encodeMany :: (Foldable f, Encodable a) => Purpose -> f a -> Builder
encodeMany purpose values = int64BE (fromIntegral (length values)) <> foldMap (encoder purpose) values
{-# INLINE encodeMany #-}

decodeMany :: Get a -> Get [a]
decodeMany one = get >>= go []
  where
    go done left
      | left <= (0 :: Int) = pure $! reverse done
      | otherwise = one >>= \value -> value `seq` go (value : done) (left - 1)
{-# INLINE decodeMany #-}

instance Encodable a => Encodable [a] where
  encoder = encodeMany
  {-# INLINABLE encoder #-}
  decoder = decodeMany decoder
  {-# INLINABLE decoder #-}
  definitions _ = partsOf @a

instance Encodable a => Encodable (Seq a) where
  encoder = encodeMany
  decoder = Seq.fromList <$!> decoder
  definitions _ = partsOf @a

instance Encodable a => Encodable (Set a) where
  encoder = encodeMany
  decoder = Set.fromDistinctAscList <$!> decoder
  definitions _ = partsOf @a

instance Encodable a => Encodable (IntMap a) where
  encoder purpose = encoder purpose . IntMap.toAscList
  decoder = IntMap.fromDistinctAscList <$!> decoder
  definitions _ = partsOf @a

instance (Encodable k, Encodable a) => Encodable (Map k a) where
  encoder purpose = encoder purpose . Map.toAscList
  decoder = Map.fromDistinctAscList <$!> decoder
  definitions _ = partsOf @(k, a)

instance Encodable a => Encodable (Ratio a) where
  encoder purpose (numerator :% denominator) = encoder purpose (numerator, denominator)
  decoder = (:%) <$> decoder <*> decoder
  definitions _ = partsOf @a

instance (Ix i, Encodable i, Encodable a) => Encodable (Array i a) where
  encoder purpose array = encoder purpose (bounds array) <> encodeMany purpose array
  decoder = decoder >>= \range -> listArray range <$!> decoder
  definitions _ = partsOf @(i, a)

-- | An array of 'Bool' may have any bits after its last element.
instance (Ix i, Encodable i, IArray UArray a, Encodable a) => Encodable (UArray i a) where
  encoder Identity array = encoder Identity (bounds array, elems array)
  encoder Travel (UArray low high size bytes) =
    encoder Travel ((low, high, size), fromByteArray (ByteArray bytes) 0 (sizeofByteArray (ByteArray bytes)))
  decoder = do
    (low, high, size) <- decoder
    (\(ByteArray bytes) -> UArray low high size bytes) . toByteArray <$!> decoder
  definitions _ = partsOf @i
