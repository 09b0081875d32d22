-- | How a letter travels. A short one is a message. A long one is its layout, the sizes of its
-- chunks, and then pieces that fit a loan. So neither end makes a whole copy, and an array that left
-- as a chunk arrives as one, aligned and ready for use.
module MPSystem.Framing (Frame, frames, Assemblies, Arrival (..), takeIn) where

import Data.Binary (decode, encode)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.ByteString.Internal (fromForeignPtr)
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Unsafe (unsafeDrop, unsafeUseAsCString)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Word (Word8)
import Foreign (Ptr, castPtr, copyBytes, plusPtr)
import GHC.ForeignPtr (mallocPlainForeignPtrAlignedBytes)
import MPSystem.Backend

type Frame = (Opcode, Lazy.ByteString)

frames :: Lazy.ByteString -> [Frame]
frames letter
  | Lazy.length letter <= longestWhole = [(letterOpcode, letter)]
  | otherwise = (layoutOpcode, encode (map Bytes.length (Lazy.toChunks letter))) : pieces letter
  where
    longestWhole = 64 * 1024
    pieces rest
      | Lazy.null rest = []
      | otherwise = let (piece, more) = Lazy.splitAt (256 * 1024) rest in (pieceOpcode, piece) : pieces more

-- | A long letter's chunks, and the parts of them that are still to be filled.
data Assembly = Assembly [ByteString] [ByteString]

-- | By sender.
type Assemblies = IntMap Assembly

data Arrival = Letter Lazy.ByteString | Greeting Lazy.ByteString | Change News | Unfinished | Notice

-- | Takes the message that 'probe' described.
takeIn :: Backend -> Envelope -> Assemblies -> IO (Arrival, Assemblies)
takeIn backend envelope assemblies
  | opcode envelope == pieceOpcode, Just (Assembly chunks gaps) <- IntMap.lookup from assemblies =
    maybe (Notice, assemblies) (after chunks) <$> borrow backend (fill gaps (size envelope))
  | otherwise = receive backend envelope >>= maybe (pure (Notice, assemblies)) (whole . Lazy.fromStrict)
  where
    from = sender envelope
    whole bytes
      | opcode envelope == layoutOpcode = (\chunks -> after chunks chunks) <$> mapM allocate (decode bytes)
      | opcode envelope == helloOpcode = pure (Greeting bytes, assemblies)
      -- A life may end in the middle of a letter.
      | opcode envelope == peerOpcode = (\news -> (Change news, IntMap.delete from assemblies)) <$> readNews backend from (Lazy.toStrict bytes)
      | otherwise = pure (Letter bytes, assemblies)
    after chunks [] = (Letter (Lazy.fromChunks chunks), IntMap.delete from assemblies)
    after chunks gaps = (Unfinished, IntMap.insert from (Assembly chunks gaps) assemblies)
    allocate count = (\memory -> fromForeignPtr memory 0 count) <$> mallocPlainForeignPtrAlignedBytes count 64

-- | Gives the gaps that remain. Nothing else sees the chunks until there are none.
fill :: [ByteString] -> Int -> Ptr Word8 -> IO [ByteString]
fill (gap : gaps) count from
  | count >= Bytes.length gap = do
    copy (Bytes.length gap)
    fill gaps (count - Bytes.length gap) (from `plusPtr` Bytes.length gap)
  | otherwise = unsafeDrop count gap : gaps <$ copy count
  where
    copy bytes = unsafeUseAsCString gap (\into -> copyBytes (castPtr into) from bytes)
fill [] _ _ = pure []
