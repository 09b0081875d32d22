{-# LANGUAGE MagicHash #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE UnboxedTuples #-}
-- Optimised, so that `spin` does not allocate.
{-# OPTIONS_GHC -O #-}

module ProcessCases (cases) where

import Check
import Control.Concurrent (forkIO, killThread, threadDelay)
import Control.Exception (AllocationLimitExceeded (..), evaluate, handle, try)
import Control.Monad (forM, forM_, replicateM, void)
import Data.Binary (encode)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Lazy as Lazy
import qualified Data.Map as Map
import GHC.Exts (Int (..), newMutVar#, (-#))
import GHC.IO (IO (..))
import MPSystem
import System.CPUTime (getCPUTime)
import System.Mem
import System.Timeout (timeout)

cases :: [Case]
cases =
  [ ("a process runs on the chosen PE", allPes >>= mapM_ (\pe -> onPe pe (static thisPe) `yields` pe)),
    ("every PE places round-robin", allPes >>= mapM_ (\pe -> onPe pe (static roundRobin))),
    ("closures carry arguments", carriedArguments),
    ("processes spawn processes", onPe 2 (static relay <@> 20) `yields` 20),
    ("an exception names the PE where it began", exceptions),
    ("a result that throws while it is sent is an exception too", lazyFailure),
    ("misuse is an exception at the caller", misuse),
    ("large values pass both ways at once", largeValues),
    ("many threads send and wait at once", manyThreads),
    ("a thread that is interrupted as it sends stops no later message", interruptedSender),
    ("a PE answers while it computes without allocating", onPe 2 (static answersWhileBusy)),
    ("an idle PE sleeps", idle),
    ("remote data moves once, straight to the PE that fetches it", remoteData)
  ]

roundRobin :: IO ()
roundRobin = do
  count <- peCount
  places <- mapM await =<< replicateM (2 * count) (spawnIO (static thisPe))
  drop 1 places === map (\pe -> pe `mod` count + 1) (take (2 * count - 1) places)

carriedArguments :: IO ()
carriedArguments = do
  (await =<< spawn (static replicate <@> 3 <@> 'é')) `yields` "ééé"
  let nested = Map.fromList [("a", (Just (2 ^ (100 :: Int) :: Integer), [Left (), Right True], 1.5 :: Double))]
  future <- spawn (static id <@> nested)
  concurrently [await future, await future] `yields` [nested, nested]

relay :: Int -> IO Int
relay 0 = pure 0
relay n = fmap (+ 1) . await =<< spawnIO (static relay <@> (n - 1))

exceptions :: IO ()
exceptions = do
  origin <- wrapPe 3
  try (onPe 2 (static (onPe 3 (static (errorWithoutStackTrace "deep" :: IO ())))))
    `yields` Left (RemoteException origin "deep")
  onPe 2 (static (errorWithoutStackTrace undefined :: IO ())) `failsWith` "message throws too"

lazyFailure :: IO ()
lazyFailure = onPe 2 (static (pure [1, 2, 3 `div` 0 :: Int])) `failsWith` "divide by zero"

misuse :: IO ()
misuse = do
  count <- peCount
  forM_ [-1, 0, count + 1] $ \pe -> spawnAt pe (static ()) `failsWith` "no PE " ++ show pe
  let endless = Lazy.cycle (Lazy.fromStrict (Bytes.replicate 1000000 0))
  spawn (static Lazy.length <@> Lazy.take (2 ^ (30 :: Int) + 1) endless) `failsWith` "1 GiB"

largeValues :: IO ()
largeValues = do
  let block n = Lazy.toStrict (Lazy.take n (Lazy.cycle (Lazy.pack [0 .. 250])))
      blocks = map block [0, 5000000, 1, 70000, 3000000, 100]
  futures <- forM blocks $ \bytes -> spawn (static (Bytes.reverse :: ByteString -> ByteString) <@> bytes)
  mapM await futures `yields` map Bytes.reverse blocks

manyThreads :: IO ()
manyThreads = concurrently (map calls [1 .. 200]) `yields` [[negate (t * i) | i <- [1 .. 10]] | t <- [1 .. 200]]
  where
    calls thread = forM [1 .. 10 :: Int] $ \i -> await =<< spawn (static negate <@> (thread * i))

-- | An allocation limit strikes where a 4 KiB block of the heap runs out. The padding moves that
-- point through the call, 16 bytes at a time. It reaches only the places that allocate, of which
-- there are most when the library is built with -O0.
interruptedSender :: IO ()
interruptedSender = do
  pe <- wrapPe 2
  forM_ [0 .. 255] $ \padding -> do
    threadDelay 100 -- for the communication thread to fall asleep
    performMinorGC
    allocateCells padding
    handle (\AllocationLimitExceeded -> disableAllocationLimit) $ do
      setAllocationCounter 0 >> enableAllocationLimit
      forkAt pe (static (pure ()))
      disableAllocationLimit
  timeout 10000000 (onPe 2 (static thisPe)) `yields` Just pe

-- | 16 bytes each, and nothing else.
allocateCells :: Int -> IO ()
allocateCells (I# count) = IO (go count)
  where
    go 0# state = (# state, () #)
    go left state = case newMutVar# () state of (# next, _ #) -> go (left -# 1#) next

spin :: Int -> Int
spin n = if n < 0 then n else spin ((n + 1) `rem` 1000)
{-# NOINLINE spin #-}

answersWhileBusy :: IO ()
answersWhileBusy = do
  here <- thisPe
  busy <- forkIO (void (evaluate (spin here)))
  onPe (here + 1) (static (\back -> replicateM 5 (onPe back (static thisPe))) <@> here)
    `yields` replicate 5 here
  killThread busy

-- | Load on the machine can only lower this figure. A PE that spins uses all the time it can get.
idle :: IO ()
idle = do
  let cpuTimes = allPes >>= mapM (`onPe` static getCPUTime)
  before <- cpuTimes
  threadDelay 250000
  after <- cpuTimes
  filter (> 60 * 10 ^ (9 :: Int)) (zipWith (-) after before) === []

remoteData :: IO ()
remoteData = do
  remote <- onPe 2 (static (\n -> release [1 .. n :: Int]) <@> 100000)
  Lazy.length (encode remote) === 16
  onPe 3 (static (fmap sum . fetch) <@> remote) `yields` 5000050000
  fetch remote `failsWith` "already been fetched"
  owner <- wrapPe 2
  poisoned <- onPe 2 (static (release (errorWithoutStackTrace "touched" :: Int)))
  passed <- onPe 3 (static pure <@> poisoned)
  try (fetch passed) `yields` Left (RemoteException owner "touched")
