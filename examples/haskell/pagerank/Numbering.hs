{-# LANGUAGE BangPatterns #-}

-- | Numbers vertices from 0 as they first appear, so that vectors can hold what is known of them.
module Numbering (Index, Numbering, newNumbering, indicesOf, numbered) where

import Control.Monad (when)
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

-- | A hash table with linear probing, which is never more than half full.
data Table = Table
  { count :: !Int,
    -- | By index.
    vertices :: !(IOVector Vertex),
    -- | Indices, or 'vacant'. Their number is a power of 2.
    slots :: !(IOVector Index)
  }

vacant :: Index
vacant = -1

newNumbering :: IO Numbering
newNumbering = Numbering <$> (newIORef =<< emptyTable 1)

emptyTable :: Int -> IO Table
emptyTable room = Table 0 <$> Mutable.unsafeNew room <*> Mutable.replicate (2 * room) vacant

-- | The vertices so far, by index.
numbered :: Numbering -> IO (Vector Vertex)
numbered (Numbering current) = contents =<< readIORef current

-- | Needs no copy, since a table only adds to its vertices.
contents :: Table -> IO (Vector Vertex)
contents table = Vector.unsafeFreeze (Mutable.take (count table) (vertices table))

indicesOf :: Numbering -> Vector Vertex -> IO (Vector Index)
indicesOf (Numbering current) batch = do
  (table, indices) <- enter batch =<< withRoomFor (Vector.length batch) =<< readIORef current
  indices <$ writeIORef current table

withRoomFor :: Int -> Table -> IO Table
withRoomFor more table
  | needed <= room = pure table
  | otherwise = do
    when (needed > fromIntegral (maxBound :: Index)) (errorWithoutStackTrace "too many vertices for one process")
    known <- contents table
    fmap fst . enter known =<< emptyTable (until (>= needed) (* 2) room)
  where
    needed = count table + more
    room = Mutable.length (vertices table)

enter :: Vector Vertex -> Table -> IO (Table, Vector Index)
enter !batch table@Table {vertices = keys, slots = places} = do
  indices <- Mutable.unsafeNew (Vector.length batch)
  let !shift = 64 - countTrailingZeros (Mutable.length places)
      next !size !at
        | at == Vector.length batch = (,) table {count = size} <$> Vector.unsafeFreeze indices
        | otherwise = probe (fromIntegral ((vertex * goldenRatio) `unsafeShiftR` shift))
        where
          vertex = Vector.unsafeIndex batch at
          probe !slot = Mutable.unsafeRead places slot >>= \index -> if index == vacant then add slot else match slot index
          match slot index = do
            there <- Mutable.unsafeRead keys (fromIntegral index)
            if there == vertex then found size index else probe ((slot + 1) .&. (Mutable.length places - 1))
          add slot = do
            Mutable.unsafeWrite places slot (fromIntegral size)
            Mutable.unsafeWrite keys size vertex
            found (size + 1) (fromIntegral size)
          found newSize index = Mutable.unsafeWrite indices at index >> next newSize (at + 1)
  next (count table) 0
  where
    goldenRatio = 0x9E3779B97F4A7C15
