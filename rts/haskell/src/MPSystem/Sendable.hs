{-# LANGUAGE GADTs #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | The types whose values can be arguments, results and messages.
module MPSystem.Sendable (Sendable (..), Codec (..), (<@>)) where

import Data.Binary (Binary, decode, encode)
import Data.ByteString (ByteString)
import qualified Data.ByteString.Lazy as Lazy
import Data.Int (Int16, Int32, Int64, Int8)
import Data.IntMap (IntMap)
import Data.IntSet (IntSet)
import Data.Map (Map)
import Data.Sequence (Seq)
import Data.Set (Set)
import Data.Text (Text)
import Data.Typeable (Typeable)
import Data.Word (Word16, Word32, Word64, Word8)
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

-- | A 'Sendable' instance as a value. Matching on it brings the instance into scope, which is how
-- polymorphic code inside @static@ gets one.
data Codec a where
  Codec :: Sendable a => Codec a

infixl 4 <@>

-- | Gives a closure an argument, which is evaluated fully when the closure is sent.
(<@>) :: Sendable a => Closure (a -> b) -> a -> Closure b
function <@> argument =
  function `apply` (static decodeWith `apply` codec `apply` literal (encode argument))

decodeWith :: Codec a -> Lazy.ByteString -> a
decodeWith Codec = decode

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
instance Sendable Float where codec = static Codec
instance Sendable Double where codec = static Codec
instance Sendable ByteString where codec = static Codec
instance Sendable Lazy.ByteString where codec = static Codec
instance Sendable Text where codec = static Codec
instance Sendable IntSet where codec = static Codec

instance Sendable a => Sendable [a] where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Maybe a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Seq a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (Set a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance Sendable a => Sendable (IntMap a) where
  codec = static (\Codec -> Codec) `apply` codec @a

instance (Sendable a, Sendable b) => Sendable (Either a b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b

instance (Sendable a, Sendable b) => Sendable (Map a b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b

instance (Sendable a, Sendable b) => Sendable (a, b) where
  codec = static (\Codec Codec -> Codec) `apply` codec @a `apply` codec @b

instance (Sendable a, Sendable b, Sendable c) => Sendable (a, b, c) where
  codec = static (\Codec Codec Codec -> Codec) `apply` codec @a `apply` codec @b `apply` codec @c
