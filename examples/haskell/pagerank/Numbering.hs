{-# LANGUAGE BangPatterns #-}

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
import Links (Vertex)

type Index = Int32

newtype Numbering = Numbering (IORef Table)

-- | How many vertices there are, the vertices by index, and a hash table of their indices. That has
-- linear probing, a size that is a power of 2, and at least half its slots 'vacant'.
data Table = Table !Int !(IOVector Vertex) !(IOVector Index)

vacant :: Index
vacant = -1

newNumbering :: IO Numbering
newNumbering = Numbering <$> (newIORef =<< emptyTable 1)

emptyTable :: Int -> IO Table
emptyTable room = Table 0 <$> Mutable.unsafeNew room <*> Mutable.replicate (2 * room) vacant

-- | The vertices so far, by index. It needs no copy, since a table only adds to them.
numbered :: Numbering -> IO (Vector Vertex)
numbered (Numbering current) = readIORef current >>= \(Table count vertices _) -> Vector.unsafeFreeze (Mutable.take count vertices)

indicesOf :: Numbering -> Vector Vertex -> IO (Vector Index)
indicesOf numbering@(Numbering current) !batch = do
  makeRoom numbering (Vector.length batch)
  Table known vertices slots <- readIORef current
  indices <- Mutable.unsafeNew (Vector.length batch)
  let !shift = 64 - countTrailingZeros (Mutable.length slots)
      next !count !at
        | at == Vector.length batch = writeIORef current (Table count vertices slots)
        | otherwise = probe (fromIntegral ((vertex * 0x9E3779B97F4A7C15) `unsafeShiftR` shift))
        where
          vertex = Vector.unsafeIndex batch at
          probe !slot = do
            index <- Mutable.unsafeRead slots slot
            if index == vacant
              then do
                Mutable.unsafeWrite slots slot (fromIntegral count)
                Mutable.unsafeWrite vertices count vertex
                found (fromIntegral count) (count + 1)
              else do
                there <- Mutable.unsafeRead vertices (fromIntegral index)
                if there == vertex then found index count else probe ((slot + 1) .&. (Mutable.length slots - 1))
          found index newCount = Mutable.unsafeWrite indices at index >> next newCount (at + 1)
  next known 0
  Vector.unsafeFreeze indices

makeRoom :: Numbering -> Int -> IO ()
makeRoom numbering@(Numbering current) more = do
  Table count vertices _ <- readIORef current
  when (count + more > Mutable.length vertices) $ do
    when (count + more > fromIntegral (maxBound :: Index)) (errorWithoutStackTrace "too many vertices for one PE")
    known <- numbered numbering
    writeIORef current =<< emptyTable (until (>= count + more) (* 2) 1)
    void (indicesOf numbering known)
