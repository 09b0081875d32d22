{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | What every PE takes part in: distributed data, collectives, work stealing and pools.
module GroupCases (cases) where

import Check
import Control.Concurrent (threadDelay)
import Control.Exception (ArithException, try)
import Control.Monad (forM_, replicateM_, void, when)
import Control.Monad.IO.Class (liftIO)
import qualified Data.ByteString as Bytes
import Data.IORef (modifyIORef, newIORef, readIORef)
import Data.List (nub, sort)
import MPSystem
import MPSystem.Collective
import MPSystem.Distributed
import MPSystem.Pool
import MPSystem.Progress
import MPSystem.Stealing
import System.Timeout (timeout)

cases :: [Case]
cases =
  [ ("a shared value is on every PE until it is freed", sharing),
    ("distributed data is mapped and folded in order, where it lies", distributing),
    ("freeing gives the memory back", freeing),
    ("collectives give every PE the same", collectives),
    ("no PE passes a barrier before all have come", barriers),
    ("PEs that disagree or fail end a collective", disagreeing),
    ("stolen tasks give the sequential answer", forM_ [0, 1, 15] (\n -> runTask (static fib <@> n) `yields` fibs !! n)),
    ("every idle PE takes tasks", spreading),
    ("a failure or an interruption stops all tasks", stopping),
    ("the memory of tasks follows the depth of their tree", boundedByDepth),
    ("pools report each task", reporting)
  ]

sharing :: IO ()
sharing = do
  table <- share "abc"
  parMap (static (!!) `apply` shared table) [2, 1, 0, 1] `yields` "cbab"
  freeShared table
  allPes >>= mapM_ (\pe -> onPe pe (static readShared <@> table) `failsWith` "freed")

distributing :: IO ()
distributing = forM_ [0, 2, 11 :: Int] $ \count -> do
  numbers <- distribute [1 .. count]
  texts <- mapDistributed (static show) numbers
  replicateM_ 2 (foldDistributed (static id) (static (++)) "" texts `yields` concatMap show [1 .. count])
  parts <- allPes >>= mapM (\pe -> onPe pe (static localPart <@> numbers))
  concat parts === [1 .. count]
  maximum (map length parts) - minimum (map length parts) <= 1 === True
  when (count > 0) (mapDistributed (static (\n -> [1 `div` (n - 2)])) numbers `failsWith` "divide by zero")
  freeDistributed numbers
  collect texts `yields` map show [1 .. count]
  collect numbers `failsWith` "freed"

freeing :: IO ()
freeing = do
  before <- liveBytesOfBoth
  forM_ [1 .. 5] $ \byte -> do
    freeShared =<< share (Bytes.replicate 2000000 byte)
    freeDistributed =<< distribute (replicate 4 (Bytes.replicate 1000000 byte))
    void (timeout 20000 (workPool (static (\bytes -> length [toInteger (Bytes.length bytes) ..])) (replicate 20 (Bytes.replicate 200000 byte))))
  after <- liveBytesOfBoth
  after - before < 1000000 === True

collectives :: IO ()
collectives = do
  pes <- allPes
  onEveryPe (static steps) `yields` (pes, map show pes) <$ pes
  where
    steps team = do
      pe <- thisPe
      (,) <$> allReduce team (++) [pe]
        <*> (allPes >>= mapM (\root -> broadcast team root (if pe == root then show pe else error "evaluated")))

barriers :: IO ()
barriers = do
  count <- peCount
  (notes, said) <- newChannel (2 * count)
  _ <- onEveryPe (static arrive <@> notes)
  mapM (const (receive said)) [1 .. 2 * count] `yields` map Just (replicate count 'a' ++ replicate count 'b')
  where
    arrive notes team = thisPe >>= threadDelay . (* 10000) >> send notes 'a' >> barrier team >> send notes 'b'

disagreeing :: IO ()
disagreeing = do
  onEveryPe (static (\team -> broadcast team 0 ())) `failsWith` "no PE 0"
  onEveryPe (static (\team -> onLast (error "trouble") >> barrier team)) `failsWith` "trouble"
  count <- peCount
  when (count > 1) $ do
    onEveryPe (static (onLast . barrier)) `failsWith` " is at barrier"
    onEveryPe (static (\team -> void (try @ArithException (allReduce team div (0 :: Int))))) `failsWith` "an earlier step"
  where
    onLast action = ((==) <$> thisPe <*> peCount) >>= (`when` action)

fibs :: [Int]
fibs = 0 : scanl (+) 1 fibs

fib :: Int -> Task Int
fib n
  | n < 2 = pure n
  | otherwise = do
    older <- spawnTask (static fib <@> (n - 1))
    newer <- spawnTask (static fib <@> (n - 2))
    (+) <$> awaitTask newer <*> awaitTask older

-- | No task ends until every PE has one, so this passes only if each takes one.
spreading :: IO ()
spreading = do
  pes <- allPes
  (arrivals, arrived) <- newChannel (length pes)
  (go, gone) <- newChannel 1
  let task = static (\to from () -> liftIO (thisPe >>= send to >> receive from)) <@> arrivals <@> (gone :: Receiver ())
  future <- spawnIOAt mainPe (static (\each -> runTask . apply (static mapTasks `apply` quote each) . (static id <@>)) `apply` quote task <@> void pes)
  sort . nub <$> mapM (const (receive arrived)) pes `yields` map Just pes
  close go
  await future `yields` Nothing <$ pes

stopping :: IO ()
stopping = do
  runTask (static (mapTasks (static failAt)) <@> [1 .. 40]) `failsWith` "trouble"
  timeout 50000 (runTask (static fib <@> 80)) `yields` Nothing
  runTask (static fib <@> 5) `yields` 5
  where
    failAt :: Int -> Task Int
    failAt n = if n == 2 then error "trouble" else fib 8

-- | Some leaves measure the heap, which would hold 130,000 tasks if they were all made first.
boundedByDepth :: IO ()
boundedByDepth = do
  before <- liveBytes
  peak <- runTask (static heapBelow <@> (16, 0))
  peak - before < 1000000 === True

heapBelow :: (Int, Int) -> Task Int
heapBelow (0, leaf) = if leaf `mod` 10000 == 0 then liftIO liveBytes else pure 0
heapBelow (levels, path) = maximum <$> mapTasks (static heapBelow) [(levels - 1, 2 * path + side) | side <- [0, 1]]

reporting :: IO ()
reporting = do
  reports <- newIORef []
  let report progress = modifyIORef reports (progress :)
  workPoolWith Nothing report (static negate) [1 .. 9 :: Int] `yields` map negate [1 .. 9]
  mapReduceWith report (static negate) (static (+)) 0 [1 .. 4 :: Int] `yields` -10
  reverse <$> readIORef reports `yields` [Progress n (Just 9) | n <- [0 .. 9]] ++ [Progress n Nothing | n <- [0 .. 4]]
  (sender, receiver) <- newChannel 100
  -- It ends only once a report has counted it.
  runTaskWith (\progress -> when (tasksDone progress > 0) (send sender ())) (static (liftIO . receive) <@> receiver) `yields` Just ()
