{-# LANGUAGE FlexibleContexts #-}
{-# LANGUAGE TypeOperators #-}
{-# LANGUAGE UndecidableInstances #-}

-- | A 'Binary' instance that keeps the bits of a type's own 'Double' and 'Float' fields. The usual
-- derived one turns a NaN into an infinity and -0.0 into 0.0. A new type does not need it, since what
-- travels between PEs keeps its bits with either.
--
-- > data Sample = Sample Int Double
-- >   deriving (Generic)
-- >   deriving (Binary) via Exact Sample
module MPSystem.Exact (Exact (..)) where

import Data.Binary (Binary (..), Get, Put, getWord8, putWord8)
import GHC.Generics
import MPSystem.Sendable

-- | Each field must be 'Sendable'. Journals of format 1 hold this encoding.
newtype Exact a = Exact a

instance (Generic a, Fields (Rep a)) => Binary (Exact a) where
  put (Exact value) = putFields (from value)
  get = Exact . to <$> getFields

class Fields f where
  putFields :: f x -> Put
  getFields :: Get (f x)

instance Fields U1 where
  putFields U1 = mempty
  getFields = pure U1

instance Sendable a => Fields (K1 i a) where
  putFields = putFormat1 . unK1
  getFields = K1 <$> getFormat1

instance Fields f => Fields (M1 i c f) where
  putFields = putFields . unM1
  getFields = M1 <$> getFields

instance (Fields f, Fields g) => Fields (f :*: g) where
  putFields (left :*: right) = putFields left <> putFields right
  getFields = (:*:) <$> getFields <*> getFields

-- | A byte for each halving of the constructors.
instance (Fields f, Fields g) => Fields (f :+: g) where
  putFields (L1 left) = putWord8 0 <> putFields left
  putFields (R1 right) = putWord8 1 <> putFields right
  getFields = getWord8 >>= \tag -> if tag == 0 then L1 <$> getFields else R1 <$> getFields
