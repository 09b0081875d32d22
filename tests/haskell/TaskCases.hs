{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TupleSections #-}
{-# LANGUAGE TypeApplications #-}

-- | Tasks in IO, and what happens when they fail.
module TaskCases (cases) where

import Check
import Control.Concurrent (threadDelay)
import Control.Exception
import Control.Monad (forM_, forever, replicateM_, void, when)
import Control.Monad.IO.Class (liftIO)
import Data.Binary (Binary)
import Data.IORef (IORef, atomicModifyIORef', newIORef)
import Data.List (sort)
import Data.Maybe (isNothing)
import GHC.Generics (Generic)
import MPSystem
import MPSystem.Best
import MPSystem.Constraint
import MPSystem.Control
import MPSystem.Stealing
import MPSystem.Tasks
import System.IO.Unsafe (unsafePerformIO)
import System.Timeout (timeout)

cases :: [Case]
cases =
  [ ("skeletons run actions", actions),
    ("a sweep retries, limits and carries on", sweeping),
    ("an exception keeps its type on its own PE, and on others if it travels", exceptions),
    ("a skeleton fails at once, and leaves nothing running", failingFast),
    ("one that is interrupted leaves nothing running", interrupted),
    ("so does one whose tasks catch every exception", stubborn),
    ("so does one that is interrupted while it cancels", interruptedAgain),
    ("time limits hold at their edges", edges),
    ("an instance travels as a dictionary", dictionaries),
    ("the best value reaches every PE", bestSoFar)
  ]

actions :: IO ()
actions = do
  pes <- allPes
  parMapIO (static (const thisPe)) (void pes) `yields` pes
  workPoolIO (static (evaluate . negate)) [1 .. 9 :: Int] `yields` map negate [1 .. 9]
  mapReduceIO (static (evaluate . (* 2))) (static (+)) 0 [1 .. 9 :: Int] `yields` 90
  sweep defaultSweep (static (evaluate . show)) [1 .. 9 :: Int] `yields` map show [1 .. 9 :: Int]
  sweep defaultSweep (static (\n -> pure [1 `div` n])) [1, 0 :: Int] `failsWith` "divide by zero"

-- | Adds to this PE's counter, and gives the sum.
bump :: Int -> IO Int
bump more = atomicModifyIORef' counter (\count -> (count + more, count + more))

counter :: IORef Int
counter = unsafePerformIO (newIORef 0)
{-# NOINLINE counter #-}

takeCounts :: IO Int
takeCounts = allPes >>= fmap sum . mapM (`onPe` static (atomicModifyIORef' counter (0,)))

-- | Counts as running until it is stopped.
endless :: IO a
endless = bracket_ (bump 1) (threadDelay 10000 >> bump (-1)) (forever (threadDelay 1000000))

newtype Diverged = Diverged Double
  deriving (Eq, Show, Generic, Binary)

instance Sendable Diverged where codec = static Codec

instance Exception Diverged where toException = travelling (static Dict)

simulate :: String -> IO String
simulate "flaky" = bump 1 >>= \attempt -> if attempt < 3 then throwIO Overflow else pure "third time"
simulate "diverges" = throwIO (Diverged 0.5)
simulate "endless" = endless
simulate "lazy" = pure ('x' : errorWithoutStackTrace "late")
simulate other = pure other

sweeping :: IO ()
sweeping = do
  let tell = either (\cause -> maybe (maybe "?" remoteMessage (fromException cause)) (\(Diverged x) -> show x) (fromException cause)) id
      outcomes how tasks = map tell <$> trySweep how (static simulate) tasks
  outcomes defaultSweep {retries = 2} ["a", "diverges", "flaky", "lazy", "b"] `yields` ["a", "0.5", "third time", "late", "b"]
  takeCounts `yields` 3
  outcomes defaultSweep {retries = 1} ["flaky"] `yields` ["arithmetic overflow"]
  takeCounts `yields` 2
  forM_ [0, 20000] $ \limit -> do
    late <- trySweep defaultSweep {retries = 1, timeLimit = Just limit} (static simulate) ["endless", "endless"]
    map (either fromException (const Nothing)) late === replicate 2 (Just (TimedOut limit))
    takeCounts `yields` 0
  forM_ [-1, maxBound] $ \limit -> outcomes defaultSweep {timeLimit = Just limit} ["a"] `yields` ["a"]

exceptions :: IO ()
exceptions = allPes >>= mapM_ from
  where
    from pe = do
      let plain = onPe pe (static (throwIO Overflow :: IO ()))
          relayed = onPe 2 (static (\to -> onPe to (static (evaluate (throw (Diverged (-0.0)) :: ())))) <@> pe)
          caught :: forall e. Exception e => IO () -> IO (Maybe e)
          caught action = either fromException (const Nothing) <$> try @SomeException action
      caught plain `yields` Just (RemoteException pe "arithmetic overflow")
      caught (plain `finally` pure ()) `yields` if pe == mainPe then Just Overflow else Nothing
      caught (onPe pe (static (throwIO StackOverflow))) `yields` if pe == mainPe then Just StackOverflow else Nothing
      caught (onPe pe (static (throwIO ThreadKilled))) `yields` Nothing @AsyncException
      caught relayed `yields` Just (RemoteException pe "Diverged (-0.0)")
      fmap (\(Diverged x) -> isNegativeZero x) <$> caught relayed `yields` Just True
      relayed `failsWith` "PE " ++ show pe ++ ": Diverged"
      stream <- consume =<< onPe pe (static (offer [1 `div` (0 :: Int)]))
      caught (void (evaluate (sum stream))) `yields` if pe == mainPe then Just DivideByZero else Nothing
      -- Neither has escaped from a process.
      isNothing <$> caught @RemoteException (throwIO Overflow) `yields` True
      isNothing <$> caught @RemoteException (throwIO (Diverged 1)) `yields` True

-- | 1 never ends, and 2 throws a moment later. Each call has its own thunk, as one that has been
-- cancelled stays so.
fated :: Int -> Int
fated n = unsafePerformIO $ case n of
  1 -> endless
  2 -> threadDelay 30000 >> throwIO (ErrorCall "trouble")
  _ -> pure n
{-# NOINLINE fated #-}

slowToTell :: Int -> Int
slowToTell n = unsafePerformIO (threadDelay 30000 >> throwIO (ErrorCall (unsafePerformIO (("trouble " ++ show n) <$ threadDelay 50000))))

split :: Int -> Either Int [Int]
split n = if n > 2 then Right (if n == 3 then [1, 2] else [n - 1]) else Left (fated n)

failingFast :: IO ()
failingFast = do
  several <- (> 1) <$> peCount
  let fails action = (action `failsWith` "trouble") >> (takeCounts `yields` 0)
  when several $ do
    fails (parMap (static fated) [1, 2])
    fails (workPool (static fated) [1, 2])
  fails (divideAndConquer 3 (static split) (static (const sum)) 5)
  fails (ring (static (\n before -> (sum before :: Int, [fated n]))) [1, 2, 3])
  fails (evaluate . sum =<< pipeline [static (map fated), static id, static (map (const (fated 2)))] [3, 1])
  -- The second node is waiting for the first, whose failure takes a while to tell.
  fails (ring (static (\n before -> (if n == 1 then slowToTell n else sum before, [fated n | n == (1 :: Int)]))) [1, 2])
  -- A stream that no node reads to its end.
  ring (static (\n before -> (take 1 before, [n, fated (n `div` n)]))) [3, 4] `yields` [[4], [3]]
  takeCounts `yields` 0

stops :: IO a -> IO ()
stops action = (void <$> timeout 50000 action `yields` Nothing) >> (takeCounts `yields` 0)

interrupted :: IO ()
interrupted = do
  stops (parMap (static fated) [1, 1, 1])
  stops (divideAndConquer 2 (static (\n -> if n > 1 then Right [n - 1, n - 1] else Left (fated n))) (static (const sum)) 3)
  stops (ring (static (\n (_ :: [()]) -> (fated n, []))) [1, 1])
  stops (trySweep defaultSweep {retries = 5} (static simulate) ["endless", "endless"])
  stops (fetch =<< onPe 2 (static (release . fated) <@> 1))

swallow :: Int -> IO ()
swallow _ = void (try @SomeException endless)

stubborn :: IO ()
stubborn = do
  stops (parMapIO (static swallow) [1 .. 20])
  stops (workPoolIO (static swallow) [1 .. 20])
  stops (sweep defaultSweep (static swallow) [1 .. 20])
  forM_ [1, 20] $ \count -> stops (runTask (static mapTasks <@> static (liftIO . swallow) <@> [1 .. count]))

interruptedAgain :: IO ()
interruptedAgain = do
  let task n = if n == 1 then bracket_ (bump 1) (threadDelay 150000 >> bump (-1)) endless else evaluate (fated n)
  _ <- try @SomeException (timeout 90000 (parMapIO (static task) [1, 2]))
  takeCounts `yields` 0

edges :: IO ()
edges = do
  (sender, receiver) <- newChannel 1
  receiveWithin 0 receiver `yields` Nothing
  forM_ [0, 1, -1, minBound, maxBound] $ \limit -> do
    send sender limit
    receiveWithin limit receiver `yields` Just (Just limit)
    future <- spawn (static id <@> limit)
    await future >> (awaitWithin limit future `yields` Just limit)
  forM_ [-1, maxBound] $ \limit -> (awaitWithin limit =<< spawnIO (static (threadDelay 20000))) `yields` Just ()
  (far, near) <- onPe 2 (static (newChannel 1))
  send far 'x'
  let keepLooking = receiveWithin 0 near >>= maybe (threadDelay 1000 >> keepLooking) pure
  keepLooking `yields` Just 'x'

dictionaries :: IO ()
dictionaries = do
  sortOn2 [("b", Just 1.5), ("a", Nothing :: Maybe Double)] `yields` [("a", Nothing), ("b", Just 1.5)]
  showOn2 (static Dict) 'x' `yields` "'x'"
  where
    sortOn2 :: forall a. SendableOrd a => [a] -> IO [a]
    sortOn2 values = onPe 2 (static (\Dict -> pure . sort) `apply` ordered @a <@> values)
    showOn2 :: Sendable a => Closure (Dict (Show a)) -> a -> IO String
    showOn2 its value = onPe 2 (static (\Dict -> pure . show) `apply` its <@> value)

bestSoFar :: IO ()
bestSoFar = do
  pes <- allPes
  let offerAndHear best total = do
        pe <- thisPe
        mapM_ (improve best) [(total - pe, show pe), (total + 1, "worse")]
        let hear = readBest best >>= \(low, _) -> when (low > 0) (threadDelay 1000 >> hear)
        hear
  (handle', lowest) <- withBest (static (<)) (maxBound, "none") $ \best ->
    best <$ parMapIO (static offerAndHear <@> best) (length pes <$ pes)
  lowest === (0, show (last pes))
  readBest handle' `failsWith` "outside its withBest"
  replicateM_ 20 $ snd <$> withBest (static (>)) 0 (\best -> onPe 2 (static improve <@> best <@> (7 :: Int))) `yields` 7
