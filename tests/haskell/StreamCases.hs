{-# LANGUAGE StaticPointers #-}

module StreamCases (cases) where

import Check
import Control.Concurrent (forkIO, killThread, threadDelay)
import Control.Exception (evaluate, finally, mask_, try, uninterruptibleMask_)
import Control.Monad (forM_, forever, void, (>=>))
import qualified Data.ByteString as Bytes
import MPSystem
import System.IO.Unsafe (unsafeInterleaveIO)
import System.Mem (performMajorGC)
import System.Timeout (timeout)

cases :: [Case]
cases =
  [ ("a stream carries elements of any size", anySize),
    ("a stream's handle travels, and it is consumed once", handleTravels),
    ("an element leaves although its producer then blocks", blockedProducer),
    ("a producer's exception arrives after the elements before it", failingProducer),
    ("an infinite stream takes constant memory and holds up nothing", infinite),
    ("a producer stops when its list is dropped", dropped),
    ("a producer stops when its consume is interrupted", interruptedConsume),
    ("dropping a list while its producer fails is no failure", droppedWhileFailing)
  ]

roundTrip :: Sendable a => [a] -> IO [a]
roundTrip elements = do
  pe <- wrapPe 2
  consume =<< through pe (static id) =<< offer elements

anySize :: IO ()
anySize = do
  roundTrip ([] :: [Int]) `yields` []
  roundTrip (replicate 70000 ()) `yields` replicate 70000 ()
  let blocks = [Bytes.replicate n (fromIntegral n) | n <- [0, 1, 8000, 32759, 32768, 32769, 2000000, 5]]
  roundTrip blocks `yields` blocks
  roundTrip [[1 .. 50000 :: Int], []] `yields` [[1 .. 50000], []]

handleTravels :: IO ()
handleTravels = do
  stream <- onPe 2 (static (offer . enumFromTo 1) <@> (1000 :: Int))
  onPe 3 (static (fmap sum . consume) <@> stream) `yields` 500500
  consume stream `failsWith` "already consumed"

-- | The list's end, once a value comes down the channel.
endAfter :: Receiver () -> IO [Int]
endAfter gate = unsafeInterleaveIO ([] <$ receive gate)

blockedProducer :: IO ()
blockedProducer = do
  (open, gate) <- newChannel 1
  elements <- consume =<< onPe 2 (static (endAfter >=> offer . (1 :)) <@> gate)
  take 1 elements === [1]
  timeout 1000 (evaluate (length elements)) `yields` Nothing
  send open ()
  elements === [1]

failingProducer :: IO ()
failingProducer = do
  pe <- wrapPe 2
  elements <- consume =<< onPe 2 (static (offer ["one", "two", "thr" ++ errorWithoutStackTrace "ee"]))
  take 2 elements === ["one", "two"]
  try (evaluate (length elements)) `yields` Left (RemoteException pe "ee")

infinite :: IO ()
infinite = do
  before <- liveBytesOfBoth
  blocks <- consume =<< onPe 2 (static (\size -> offer (map (Bytes.replicate size) (cycle [0 .. 9]))) <@> 1000)
  -- 30 MB go by, then the reader stalls while other traffic passes.
  rest <- evaluate (drop 30000 blocks)
  forM_ [1 .. 3] $ \n -> threadDelay 20000 >> (roundTrip [1 .. n :: Int] `yields` [1 .. n])
  after <- liveBytesOfBoth
  filter (> 4000000) [after - before] === []
  take 1 rest === [Bytes.replicate 1000 0]

dropped :: IO ()
dropped = do
  (stopped, hearStop) <- newChannel 1
  stream <- onPe 2 (static endless <@> stopped)
  consume stream >>= (=== [1]) . take 1
  collectUntil hearStop

-- | The kill comes as the consumer waits for the answer to its first letter.
interruptedConsume :: IO ()
interruptedConsume = do
  (stopped, hearStop) <- newChannel 1
  stream <- onPe 2 (static endless <@> stopped)
  killThread =<< mask_ (forkIO (void (consume stream)))
  collectUntil hearStop

collectUntil :: Receiver () -> IO ()
collectUntil signal =
  performMajorGC >> receiveWithin 20000 signal >>= maybe (collectUntil signal) (=== Just ())

endless :: Sender () -> IO (Stream Int)
endless stopped = do
  rest <- unsafeInterleaveIO (forever (threadDelay 100000) `finally` send stopped ())
  offer (1 : rest)

-- | The order to stop comes while the producer words its failure, and takes effect just after.
droppedWhileFailing :: IO ()
droppedWhileFailing = do
  (wording, hearWording) <- newChannel 1
  elements <- consume =<< onPe 2 (static failSlowly <@> wording)
  receive hearWording `yields` Just ()
  take 1 elements === [1]
  performMajorGC
  receive hearWording `yields` Nothing
  threadDelay 20000

failSlowly :: Sender () -> IO (Stream Int)
failSlowly wording = do
  message <- unsafeInterleaveIO . uninterruptibleMask_ $
    "slow" <$ (send wording () >> threadDelay 50000 >> close wording)
  offer (1 : errorWithoutStackTrace message)
