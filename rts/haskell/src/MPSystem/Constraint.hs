{-# LANGUAGE ConstraintKinds #-}
{-# LANGUAGE FlexibleInstances #-}
{-# LANGUAGE GADTs #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Class constraints under @static@, which cannot capture one. An instance travels as a 'Dict', and
-- matching on that brings it into scope:
--
-- > sortOn2 :: forall a. SendableOrd a => [a] -> IO [a]
-- > sortOn2 values = await =<< spawnAt 2 (static (\Dict -> sort) `apply` ordered @a <@> values)
--
-- For another class, take a @Closure (Dict (Show a))@ as an argument. A caller that knows the type
-- writes @static Dict@ for it.
module MPSystem.Constraint (Dict (..), SendableOrd (..), Encodable) where

import Data.ByteString (ByteString)
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Short (ShortByteString)
import Data.Int (Int16, Int32, Int64, Int8)
import Data.IntSet (IntSet)
import Data.List.NonEmpty (NonEmpty)
import Data.Ratio (Ratio)
import Data.Set (Set)
import Data.Text (Text)
import qualified Data.Text.Lazy as LazyText
import Data.Word (Word16, Word32, Word64, Word8)
import MPSystem.Closure
import MPSystem.Sendable
import Numeric.Natural (Natural)

-- | An instance as a value.
data Dict c where
  Dict :: c => Dict c

-- | A type whose order another PE can find. Yours takes one line:
--
-- > instance SendableOrd Suit where ordered = static Dict
class (Ord a, Sendable a) => SendableOrd a where
  ordered :: Closure (Dict (SendableOrd a))

instance SendableOrd () where ordered = static Dict
instance SendableOrd Bool where ordered = static Dict
instance SendableOrd Ordering where ordered = static Dict
instance SendableOrd Char where ordered = static Dict
instance SendableOrd Int where ordered = static Dict
instance SendableOrd Int8 where ordered = static Dict
instance SendableOrd Int16 where ordered = static Dict
instance SendableOrd Int32 where ordered = static Dict
instance SendableOrd Int64 where ordered = static Dict
instance SendableOrd Integer where ordered = static Dict
instance SendableOrd Word where ordered = static Dict
instance SendableOrd Word8 where ordered = static Dict
instance SendableOrd Word16 where ordered = static Dict
instance SendableOrd Word32 where ordered = static Dict
instance SendableOrd Word64 where ordered = static Dict
instance SendableOrd Natural where ordered = static Dict
instance SendableOrd Float where ordered = static Dict
instance SendableOrd Double where ordered = static Dict
instance SendableOrd (Ratio Integer) where ordered = static Dict
instance SendableOrd (Ratio Int) where ordered = static Dict
instance SendableOrd ByteString where ordered = static Dict
instance SendableOrd Lazy.ByteString where ordered = static Dict
instance SendableOrd ShortByteString where ordered = static Dict
instance SendableOrd Text where ordered = static Dict
instance SendableOrd LazyText.Text where ordered = static Dict
instance SendableOrd IntSet where ordered = static Dict

instance SendableOrd a => SendableOrd [a] where
  ordered = static (\Dict -> Dict) `apply` ordered @a

instance SendableOrd a => SendableOrd (Maybe a) where
  ordered = static (\Dict -> Dict) `apply` ordered @a

instance SendableOrd a => SendableOrd (NonEmpty a) where
  ordered = static (\Dict -> Dict) `apply` ordered @a

instance SendableOrd a => SendableOrd (Set a) where
  ordered = static (\Dict -> Dict) `apply` ordered @a

instance (SendableOrd a, SendableOrd b) => SendableOrd (Either a b) where
  ordered = static (\Dict Dict -> Dict) `apply` ordered @a `apply` ordered @b

instance (SendableOrd a, SendableOrd b) => SendableOrd (a, b) where
  ordered = static (\Dict Dict -> Dict) `apply` ordered @a `apply` ordered @b

instance (SendableOrd a, SendableOrd b, SendableOrd c) => SendableOrd (a, b, c) where
  ordered = static (\Dict Dict Dict -> Dict) `apply` ordered @a `apply` ordered @b `apply` ordered @c

instance (SendableOrd a, SendableOrd b, SendableOrd c, SendableOrd d) => SendableOrd (a, b, c, d) where
  ordered = static (\Dict Dict Dict Dict -> Dict) `apply` ordered @a `apply` ordered @b `apply` ordered @c `apply` ordered @d
