{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE MultiWayIf #-}

-- | Numbers vertices from 0 as they first appear, so that vectors can hold what is known of them.
module Numbering (Index, Numbering, newNumbering, indicesOf, numbered) where

import Control.Monad (void, when)
import Data.Bits (countTrailingZeros, unsafeShiftR, (.&.))
import Data.IORef (IORef, newIORef, readIORef, writeIORef)
import Data.Int (Int32)
import Data.Vector.Unboxed (Vector)
import qualified Data.Vector.Unboxed as Vector
import Data.Vector.Unboxed.Mutable (IOVector)
import qualified Data.Vector.Unboxed.Mutable as Mutable
import Data.Word (Word64)
import Links (Vertex)

type Index = Int32

newtype Numbering = Numbering (IORef Table)

-- | How many vertices there are, the vertices by index, and a hash table with linear probing. A slot
-- is two words, so that a search seldom misses the cache twice: an index or 'vacant', and its vertex.
data Table = Table !Int !(IOVector Vertex) !(IOVector Word64)

vacant :: Word64
vacant = maxBound

newNumbering :: IO Numbering
newNumbering = Numbering <$> (newIORef =<< emptyTable 0)

-- | With room for at least so many vertices, in three quarters of its slots.
emptyTable :: Int -> IO Table
emptyTable needed = Table 0 <$> Mutable.unsafeNew (room slots) <*> Mutable.replicate (2 * slots) vacant
  where
    slots = until ((>= needed) . room) (* 2) 4
    room count = 3 * count `quot` 4

-- | The vertices so far, by index. It needs no copy, since a table only adds to them.
numbered :: Numbering -> IO (Vector Vertex)
numbered (Numbering current) = do
  Table count vertices _ <- readIORef current
  Vector.unsafeFreeze (Mutable.take count vertices)

indicesOf :: Numbering -> Vector Vertex -> IO (Vector Index)
indicesOf numbering@(Numbering current) !batch = do
  makeRoom numbering (Vector.length batch)
  Table known vertices slots <- readIORef current
  indices <- Mutable.unsafeNew (Vector.length batch)
  let !shift = 65 - countTrailingZeros (Mutable.length slots)
      next !count !at
        | at == Vector.length batch = writeIORef current (Table count vertices slots)
        | otherwise = probe (2 * fromIntegral ((vertex * 0x9E3779B97F4A7C15) `unsafeShiftR` shift))
        where
          vertex = Vector.unsafeIndex batch at
          probe !slot = do
            index <- Mutable.unsafeRead slots slot
            there <- Mutable.unsafeRead slots (slot + 1)
            if
                | index == vacant -> add slot
                | there == vertex -> found (fromIntegral index) count
                | otherwise -> probe ((slot + 2) .&. (Mutable.length slots - 1))
          add slot = do
            Mutable.unsafeWrite slots slot (fromIntegral count)
            Mutable.unsafeWrite slots (slot + 1) vertex
            Mutable.unsafeWrite vertices count vertex
            found (fromIntegral count) (count + 1)
          found index newCount = Mutable.unsafeWrite indices at index >> next newCount (at + 1)
  next known 0
  Vector.unsafeFreeze indices

makeRoom :: Numbering -> Int -> IO ()
makeRoom numbering@(Numbering current) more = do
  Table count vertices _ <- readIORef current
  when (count + more > fromIntegral (maxBound :: Index)) (errorWithoutStackTrace "too many vertices for one PE")
  when (count + more > Mutable.length vertices) $ do
    known <- numbered numbering
    writeIORef current =<< emptyTable (count + more)
    void (indicesOf numbering known)
