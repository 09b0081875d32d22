{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE DerivingVia #-}
{-# LANGUAGE StaticPointers #-}

-- | The jobs that wrote the sample files. This module compiles with 0.2.0 too, which wrote those of
-- format 1.
module Samples (Result, usual, derived, derivedTasks) where

import Control.Concurrent (newEmptyMVar, takeMVar, tryPutMVar)
import Control.Monad (void)
import Data.Binary (Binary)
import Data.Map (Map)
import qualified Data.Map as Map
import qualified Data.Vector as Boxed
import Data.Vector.Unboxed (Vector)
import qualified Data.Vector.Unboxed as Vector
import GHC.Generics (Generic)
import MPSystem
import MPSystem.Array ()
import MPSystem.Distributed
import MPSystem.Exact
import MPSystem.Pool
import MPSystem.Progress

-- | Prints how many tasks were recorded already, then the results.
resume :: (Sendable a, Sendable b, Show b) => Journal -> Closure (a -> b) -> [a] -> IO ()
resume journal function tasks = do
  first <- newEmptyMVar
  results <- workPoolWith (Just journal) (void . tryPutMVar first) function tasks
  print . tasksDone =<< takeMVar first
  mapM_ print results

-- | Its results have one of each kind of encoding.
usual :: FilePath -> String -> Int -> IO ()
usual path name count = do
  key <- share (if name == "other key" then 'y' else 'x')
  resume (Journal path (if name == "other key" then "sample" else name)) (static task `apply` shared key) [1 .. count]
  where
    task :: Char -> Int -> (Either Integer Bool, Map Char [Double], Maybe (Vector Float))
    task key n = (Left (toInteger n ^ (30 :: Int)), Map.singleton key [-0.0, fromIntegral n], Just (Vector.enumFromN 1 n))

data Shape = Dot | Circle Double | Box {width :: Float, tag :: String}
  deriving stock (Generic, Show)
  deriving anyclass (Binary)

-- | It has no 'Sendable' instance of its own.
data Scale = Scale Int Rational
  deriving stock (Generic, Show)
  deriving anyclass (Binary)

data Result = Result Scale (Boxed.Vector Shape) Bits
  deriving stock (Generic, Show)
  deriving anyclass (Binary)

data Bits = NoBits | Bits Double Shape | Both Bits Bits
  deriving stock (Generic, Show)
  deriving (Binary) via Exact Bits

instance Sendable Shape where codec = static Codec
instance Sendable Result where codec = static Codec
instance Sendable Bits where codec = static Codec

-- | Its argument, tasks and results are a user's types. One task comes twice.
derived :: FilePath -> Int -> IO ()
derived path count = resume (Journal path "derived") (static measure <@> Circle 0.1) (take count derivedTasks)
  where
    measure own shape = Result (Scale 2 (1 / 3)) (Boxed.fromList [own, shape]) (Both NoBits (Bits (-0.0) shape))

derivedTasks :: [Shape]
derivedTasks = [Dot, Box 1.5 "ü", Dot, Circle 2.5]
