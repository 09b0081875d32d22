{-# LANGUAGE MagicHash #-}

-- | Arrays of bytes as 'ByteString's and back, without a copy where that is possible.
module MPSystem.Bytes (fromByteArray, toByteArray) where

import Data.ByteString (ByteString)
import Data.ByteString.Internal (fromForeignPtr, toForeignPtr, unsafeCreate)
import Data.ByteString.Unsafe (unsafeUseAsCStringLen)
import Data.Primitive.ByteArray
import Foreign (castPtr, copyBytes)
import GHC.Exts (byteArrayContents#)
import GHC.ForeignPtr (ForeignPtr (..), ForeignPtrContents (..))
import System.IO.Unsafe (unsafeDupablePerformIO)

-- | From an offset, for a count of bytes. GHC never moves a large array.
fromByteArray :: ByteArray -> Int -> Int -> ByteString
fromByteArray array@(ByteArray bytes) offset count
  | isByteArrayPinned array = unsafeDupablePerformIO $ do
    MutableByteArray owner <- unsafeThawByteArray array
    pure (fromForeignPtr (ForeignPtr (byteArrayContents# bytes) (PlainPtr owner)) offset count)
  | otherwise = unsafeCreate count (\into -> copyByteArrayToPtr into array offset count)

-- | Pinned, and aligned to 64 bytes if it is a copy or a chunk that has arrived.
toByteArray :: ByteString -> ByteArray
toByteArray bytes = unsafeDupablePerformIO $ case toForeignPtr bytes of
  (_, _, 0) -> copy -- an empty one may have no memory to look at
  (ForeignPtr _ (PlainPtr owner), _, count) -> do
    whole <- unsafeFreezeByteArray (MutableByteArray owner)
    if sizeofByteArray whole == count then pure whole else copy
  _ -> copy
  where
    copy = unsafeUseAsCStringLen bytes $ \(from, count) -> do
      array <- newAlignedPinnedByteArray count 64
      copyBytes (mutableByteArrayContents array) (castPtr from) count
      unsafeFreezeByteArray array
