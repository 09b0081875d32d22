{-# LANGUAGE StaticPointers #-}

module SkeletonCases (cases) where

import Check
import Control.Exception (evaluate)
import Control.Monad (forM_, replicateM_, when)
import Data.List (nub, sort)
import MPSystem
import System.IO.Unsafe (unsafePerformIO)

cases :: [Case]
cases =
  [ ("the maps agree with map at every length", mapsAgree),
    ("parMap and pipeline use every PE", everyPe),
    ("the work pool gives a PE no task while it is busy", poolBalances),
    ("a task's exception stops its skeleton, even on an endless list", failures),
    ("divide and conquer agrees at every depth, and spreads", conquer),
    ("a pipeline keeps its stages in order, and is lazy", pipelines),
    ("a token goes round a ring many times", rings)
  ]

mapsAgree :: IO ()
mapsAgree = forM_ [0, 1, 2, 7, 8, 9, 50] $ \n -> do
  let inputs = [1 .. n :: Int]
  parMap (static (*) <@> n) inputs `yields` map (* n) inputs
  workPool (static show) inputs `yields` map show inputs
  mapReduce (static (* 2)) (static (+)) 0 inputs `yields` n * (n + 1)

whereAmI :: Int -> Pe
whereAmI n = unsafePerformIO (evaluate n >> thisPe)
{-# NOINLINE whereAmI #-}

everyPe :: IO ()
everyPe = do
  pes <- allPes
  parMap (static whereAmI) (pes ++ pes) `yields` pes ++ reverse pes
  pathThrough pes `yields` [pes]
  onPe 2 (static pathThrough <@> pes) `yields` [drop 1 pes ++ [mainPe]]

pathThrough :: [Pe] -> IO [[Pe]]
pathThrough pes = pipeline (static (map (\path -> path ++ [whereAmI (length path)])) <$ pes) [[]]

-- | Task 0 lasts until all the others are done, so it hangs if one of them waits behind it.
poolBalances :: IO ()
poolBalances = do
  count <- peCount
  when (count > 1) $ do
    channel <- newChannel 30
    places <- workPool (static unevenTask <@> channel) [0 .. 30]
    filter (`elem` take 1 places) (drop 1 places) === []

unevenTask :: (Sender (), Receiver ()) -> Int -> Pe
unevenTask (done, othersDone) n =
  unsafePerformIO ((if n == 0 then replicateM_ 30 (receive othersDone) else send done ()) >> thisPe)

fragile :: Int -> Int
fragile n = if n >= 5 then errorWithoutStackTrace "too large" else n

failures :: IO ()
failures = do
  parMap (static fragile) [1 .. 9] `failsWith` "too large"
  workPool (static (Just . fragile)) [1 ..] `failsWith` "too large"
  mapReduce (static fragile) (static (+)) 0 (5 : repeat 1) `failsWith` "too large"
  workPool (static negate) (map fragile [1 ..]) `failsWith` "too large"
  (evaluate . sum =<< pipeline [static id, static (map fragile), static id] [1 ..]) `failsWith` "too large"
  ring (static (\n before -> (sum before, [fragile n]))) [1, 5, 2] `failsWith` "too large"

halve :: [Int] -> Either [(Int, Pe)] [[Int]]
halve [n] = Left [(n, whereAmI n)]
halve ns = let (front, back) = splitAt (length ns `div` 2) ns in Right [front, back]

conquer :: IO ()
conquer = do
  let solve depth = divideAndConquer depth (static halve) (static (const concat)) [1 .. 64]
  forM_ [0, 1, 3] $ \depth -> map fst <$> solve depth `yields` [1 .. 64]
  nub . map snd <$> solve 0 `yields` [mainPe]
  pes <- allPes
  sort . nub . map snd <$> solve 10 `yields` pes

pipelines :: IO ()
pipelines = do
  pipeline [] "as is" `yields` "as is"
  take 4 <$> pipeline [static (map (* 3)), static (filter even), static (scanl1 (+))] [1 :: Int ..]
    `yields` [6, 18, 36, 60]

-- | Node 1 starts the token, and every node adds 1 to it. The result is the last value seen.
passToken :: Int -> [Int] -> (Int, [Int])
passToken node before = (sum (take 1 (drop 9 before)), take 10 ([0 | node == 1] ++ map (+ 1) before))

rings :: IO ()
rings = forM_ [0, 1, 2, 5] $ \n ->
  ring (static passToken) [1 .. n] `yields` [9 * n + (node - 2) `mod` n | node <- [1 .. n]]
