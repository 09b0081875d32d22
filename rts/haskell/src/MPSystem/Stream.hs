{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Lazy lists that one PE produces as another consumes them.
module MPSystem.Stream (Stream, offer, consume, through, withdraw) where

import Control.Exception (throw)
import Data.Binary (Binary)
import Data.Binary.Get (Decoder (..), runGetIncremental)
import Data.Binary.Put (execPut)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.ByteString.Builder (Builder, word8)
import Data.ByteString.Builder.Extra (flush)
import Data.Typeable (Typeable)
import MPSystem.Backend
import MPSystem.Closure
import MPSystem.Pipe
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable

-- | A small handle to a list on some PE. However far the handle travels, the elements go straight
-- to the PE that consumes it.
newtype Stream a = Stream Ref
  deriving (Binary)

type role Stream nominal

instance Typeable a => Encodable (Stream a) where definitions = defineHandle

instance Sendable a => Sendable (Stream a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | Offers a list, which may be infinite. From 'consume' on, this PE evaluates its elements fully
-- and in order, at most about 300 KiB ahead of the consumer.
offer :: Sendable a => [a] -> IO (Stream a)
offer elements = Stream <$> offerBytes (pure ()) (encodeAll elements)

-- | The list, read lazily as 'getContents' is. If its producer throws, the list throws a
-- 'RemoteException' at that element. The producer stops once the unread rest of the list has been
-- garbage collected. Consuming a stream twice throws.
consume :: Sendable a => Stream a -> IO [a]
consume (Stream source) = decodeAll <$> drawBytes source

-- | Passes a stream through a function on the given PE. However the new stream ends, the old one's
-- producer stops then too.
through ::
  forall a b. (Sendable a, Sendable b) => Pe -> Closure ([a] -> [b]) -> Stream a -> IO (Stream b)
through pe function input =
  runAt pe (static stage `apply` codec @a `apply` codec @b `apply` function <@> input)

stage :: Codec a -> Codec b -> ([a] -> [b]) -> Stream a -> IO (Stream b)
stage Codec Codec function input = fmap Stream . offerBytes (withdraw input) . encodeAll . function =<< consume input

-- | Returns once its producer has stopped, and those of the streams that it is made 'through' too.
withdraw :: Stream a -> IO ()
withdraw (Stream source) = withdrawBytes source

-- | A byte goes before each element, because some, such as @()@, have none of their own.
encodeAll :: Sendable a => [a] -> Builder
encodeAll = foldMap (\element -> word8 1 <> execPut (putValue element) <> flush)

decodeAll :: Sendable a => [ByteString] -> [a]
decodeAll = between
  where
    between [] = []
    between (piece : pieces)
      | Bytes.null piece = between pieces
      | otherwise = within (runGetIncremental getValue) (Bytes.drop 1 piece : pieces)
    within (Done rest _ element) pieces = element : between (rest : pieces)
    within (Partial more) (piece : pieces) = within (more (Just piece)) pieces
    within (Partial more) [] = within (more Nothing) []
    within (Fail _ _ cause) _ = throw (JobError ("cannot decode an element of a stream: " ++ cause))
