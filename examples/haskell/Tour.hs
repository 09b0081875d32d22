{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | tour: each part of the library in a few lines.
module Main (main) where

import Control.Exception (Exception (..), throwIO, try)
import Control.Monad (forM_, replicateM)
import Data.Binary (Binary)
import Data.Either (rights)
import Data.List (intercalate, partition, sort)
import GHC.Generics (Generic)
import MPSystem
import MPSystem.Constraint
import MPSystem.Tasks

main :: IO ()
main = runJob (sequence_ [processes, failures, channels, streams, remoteData, skeletons, print =<< sortElsewhere "tour", sweeps])

data Shape = Square Int | Rectangle Int Int
  deriving (Generic, Binary)

instance Sendable Shape where codec = static Codec

area :: Shape -> Int
area (Square side) = side * side
area (Rectangle width height) = width * height

processes :: IO ()
processes = do
  one <- spawn (static area <@> Square 3)
  other <- spawnAt mainPe (static area <@> Rectangle 2 5)
  print =<< (+) <$> await one <*> await other

failures :: IO ()
failures = do
  lastPe <- peCount
  outcome <- try (await =<< spawnAt lastPe (static (div 1) <@> (0 :: Int)))
  case outcome of
    Left (RemoteException pe message) -> putStrLn (message ++ " on PE " ++ show pe)
    Right quotient -> print quotient

channels :: IO ()
channels = do
  pes <- allPes
  (sender, receiver) <- newChannel 16
  forM_ pes $ \pe -> forkAt pe (static (\back -> thisPe >>= send back) <@> sender)
  print . fmap sort . sequence =<< replicateM (length pes) (receive receiver)

streams :: IO ()
streams = do
  stream <- await =<< spawnIO (static (offer . iterate (* 2)) <@> (1 :: Integer))
  powers <- consume stream
  print (take 8 powers)

remoteData :: IO ()
remoteData = do
  handle <- await =<< spawnIO (static (release . enumFromTo 1) <@> (100000 :: Int))
  total <- await =<< spawnIO (static (fmap sum . fetch) <@> handle)
  print total

skeletons :: IO ()
skeletons = do
  print =<< divideAndConquer 3 (static split) (static merge) [5, 3, 9, 1, 7, 2]
  print =<< ring (static passOn) [10, 20, 30]

split :: [Int] -> Either [Int] [[Int]]
split [] = Left []
split (pivot : rest) = let (low, high) = partition (< pivot) rest in Right [low, high]

merge :: [Int] -> [[Int]] -> [Int]
merge problem = intercalate (take 1 problem)

-- | Each node adds its predecessor's number to its own.
passOn :: Int -> [Int] -> (Int, [Int])
passOn own fromBefore = (own + sum fromBefore, [own])

sortElsewhere :: forall a. SendableOrd a => [a] -> IO [a]
sortElsewhere values = await =<< spawn (static (\Dict -> sort) `apply` ordered @a <@> values)

newtype Diverged = Diverged Double
  deriving (Show, Generic, Binary)

instance Sendable Diverged where codec = static Codec

instance Exception Diverged where toException = travelling (static Dict)

simulate :: Double -> IO Double
simulate rate = if rate < 1 then pure (1 / (1 - rate)) else throwIO (Diverged rate)

sweeps :: IO ()
sweeps = do
  let options = defaultSweep {retries = 2, timeLimit = Just 60000000}
  outcomes <- trySweep options (static simulate) [0.5, 1.5, 0.75]
  print (rights outcomes, [rate | Left failure <- outcomes, Just (Diverged rate) <- [fromException failure]])
