{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | How data travels: in bounded pieces, and straight to its PE.
module TrafficCases (cases) where

import Check
import Control.Monad (forM, forM_, void, when)
import Data.Binary (Binary (..))
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.IORef (IORef, newIORef, readIORef, writeIORef)
import GHC.Stats (allocated_bytes, getRTSStats)
import MPSystem
import MPSystem.Constraint (Encodable)
import MPSystem.Shuffle
import MPSystem.Team
import Parts
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMinorGC)

cases :: [Case]
cases =
  [ ("values arrive whole, wherever their last piece ends", onEveryPe (static aroundPieces) >>= mapM_ (=== [])),
    ("a sender is never more than a few pieces ahead", onSeveral 2 bounded),
    ("data does not pass through the main PE", onSeveral 3 direct)
  ]
  where
    onSeveral least check = peCount >>= \count -> when (count >= least) check

pieceSize :: Int
pieceSize = 256 * 1024

-- | The sizes that went wrong. Eight bytes of each value are its length.
aroundPieces :: Team -> IO [Int]
aroundPieces team = do
  (here, pes) <- (,) <$> thisPe <*> allPes
  _ <- allToAll team (map (const ()) pes)
  fmap concat . forM [pieceSize - 9, pieceSize - 8, pieceSize - 7, 6 * pieceSize - 8, 0] $ \size -> do
    let value from to = Bytes.take size (Bytes.concat [Bytes.replicate 100000 (fromIntegral (n + 16 * from + to)) | n <- [0 .. 15]])
    arrived <- allToAll team (map (value here) pes)
    pure [size | arrived /= map (`value` here) pes]

-- | It travels as a piece. It leaves as its place in a list, and arrives as how far the sender, which
-- is PE 2, has gone beyond that.
newtype Slab = Slab Int

instance Binary Slab where
  put (Slab place) = unsafePerformIO (writeIORef lastPut place) `seq` put (place, Bytes.replicate pieceSize 0)
  get = get @(Int, ByteString) >>= \(place, _) -> pure $! Slab (unsafePerformIO (onPe 2 (static leadOver <@> place)))

instance Encodable Slab

instance Sendable Slab where codec = static Codec

lastPut :: IORef Int
lastPut = unsafePerformIO (newIORef 0)
{-# NOINLINE lastPut #-}

leadOver :: Int -> IO Int
leadOver place = subtract place <$> readIORef lastPut

bounded :: IO ()
bounded = do
  leads <- concat <$> onEveryPe (static gatherSlabs)
  length leads === 40
  filter (> 8) leads === []

gatherSlabs :: Team -> IO [Int]
gatherSlabs team = do
  pe <- thisPe
  gathered <- gather team 1 [Slab place | pe == 2, place <- [1 .. 40]]
  pure [lead | Slab lead <- maybe [] concat gathered]

-- | Four megabytes go from PE 2 to the last. To pass them on, the main PE would allocate as much.
direct :: IO ()
direct = with (loadDistributed (static heavyAtEnd)) $ \source ->
  forM_ (("gather", gatherOnLast) : moves) $ \(name, operation) -> do
    before <- allocated
    operation source
    after <- allocated
    [(name, after - before) | after - before > 4000000] === []
  where
    allocated = performMinorGC >> allocated_bytes <$> getRTSStats

heavyAtEnd :: IO [(Int, ByteString)]
heavyAtEnd = (\pe -> [(key, Bytes.replicate (if key > 56 then 1000000 else 0) 0) | pe == 2, key <- [1 .. 60]]) <$> thisPe

gatherOnLast :: Distributed (Int, ByteString) -> IO ()
gatherOnLast source = mconcat <$> onEveryPe (static member <@> source)
  where
    member :: Distributed (Int, ByteString) -> Team -> IO ()
    member its team = peCount >>= \root -> localPart its >>= void . gather team root
