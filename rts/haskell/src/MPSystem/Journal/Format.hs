{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE OverloadedStrings #-}
{-# LANGUAGE ScopedTypeVariables #-}

-- | The bytes of a journal. docs/journal.md describes them, and every later release must read them.
module MPSystem.Journal.Format
  ( Job (..),
    Type (..),
    typeOf,
    Key,
    keysOf,
    programKey,
    header,
    record,
    Contents (..),
    parse,
    magic,
    digest,
    unsealed,
    decodeWhole,
  )
where

import Control.Monad (guard)
import qualified Crypto.Hash.SHA1 as SHA1
import Data.Binary (Binary, Get, decode, encode, get)
import Data.Binary.Get (runGetOrFail)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Short (ShortByteString, fromShort, toShort)
import Data.List (mapAccumL, sort)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Typeable (Proxy, typeRep)
import Data.Word (Word32)
import GHC.Generics (Generic)
import MPSystem.Sendable

data Job = Job {jobName :: String, hashOfArguments :: ByteString, taskType :: Type, resultType :: Type}
  deriving (Generic, Binary)

data Type = Type {typeName :: String, typeParts :: [String]}
  deriving (Eq, Generic, Binary)

typeOf :: Sendable a => Proxy a -> Type
typeOf its = Type (show (typeRep its)) (sort [show name ++ " = " ++ text | (name, text) <- Map.toList (definitions its mempty)])

type Key = ShortByteString

-- | Equal tasks are told apart by how many have come before, since an action may give each its own
-- result.
keysOf :: Sendable a => [a] -> [Key]
keysOf = snd . mapAccumL next Map.empty
  where
    next seen task =
      let its = toShort (digest [identify task])
          earlier = Map.findWithDefault (0 :: Int) its seen
          now = Map.insert its (earlier + 1) seen
       in (now, toShort (digest [Lazy.fromStrict (fromShort its), encode earlier]))

-- | Of the record that says which program wrote those after it.
programKey :: Key
programKey = toShort (Bytes.replicate 20 0)

-- | Of the parts, each after its size.
digest :: [Lazy.ByteString] -> ByteString
digest = SHA1.hashlazy . foldMap encode

magic, marker :: ByteString
magic = "\x89MPSYSTEM JOURNAL\r\n\0"
marker = "\x8aREC"

-- | The salt keeps a record of another journal, within a result, from passing for one of this.
checksum :: ByteString -> ByteString -> ByteString
checksum salt bytes = Bytes.take 8 (SHA1.hashlazy (Lazy.fromChunks [salt, bytes]))

unsealed :: ByteString -> ByteString -> Maybe ByteString
unsealed salt whole = bytes <$ guard (checksum salt bytes == its)
  where
    (bytes, its) = Bytes.splitAt (Bytes.length whole - 8) whole

strict :: Binary a => a -> ByteString
strict = Lazy.toStrict . encode

decodeWhole :: Get a -> ByteString -> Maybe a
decodeWhole its bytes = case runGetOrFail its (Lazy.fromStrict bytes) of
  Right (rest, _, value) | Lazy.null rest -> Just value
  _ -> Nothing

header :: Job -> ByteString
header job = front <> checksum "" front
  where
    front = magic <> strict (2 :: Word32) <> strict (strict job)

saltIn :: ByteString -> ByteString
saltIn its = Bytes.drop (Bytes.length its - 8) its

-- | Given the 'header'.
record :: ByteString -> Key -> ByteString -> ByteString
record its key body = Bytes.concat [heading, checksum (saltIn its) heading, body, checksum (heading <> saltIn its) body]
  where
    heading = marker <> fromShort key <> strict (Bytes.length body)

data Contents = Contents
  { recordedJob :: Job,
    -- | The last for each key.
    records :: !(Map Key ByteString),
    -- | Of the last good record.
    end :: !Int,
    -- | How many bytes before that are no part of any.
    damaged :: !Int
  }

-- | A file of format 2, unless its header is damaged.
parse :: ByteString -> Maybe Contents
parse file = do
  size <- decodeWhole get (slice 24 8)
  guard (0 <= size && size <= Bytes.length file - 40)
  let its = Bytes.take (size + 40) file
      salt = saltIn its
      scan place known
        | place >= Bytes.length file = known
        | Just (key, body) <- recordAt place =
          let next = place + Bytes.length body + 48
           in scan next $! known {records = Map.insert key body (records known), end = next, damaged = damaged known + place - end known}
        | otherwise = scan (place + 1 + Bytes.length (fst (Bytes.breakSubstring marker (Bytes.drop (place + 1) file)))) known
      recordAt place = do
        heading <- unsealed salt (slice place 40)
        guard (Bytes.length heading == 32)
        let count = decode (Lazy.fromStrict (Bytes.drop 24 heading))
        guard (count <= Bytes.length file - place - 48)
        (,) (toShort (slice (place + 4) 20)) <$> unsealed (heading <> salt) (slice (place + 40) (count + 8))
  job <- decodeWhole get . Bytes.drop 32 =<< unsealed "" its
  pure (scan (Bytes.length its) (Contents job mempty (Bytes.length its) 0))
  where
    slice place count = Bytes.take count (Bytes.drop place file)
