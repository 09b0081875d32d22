{-# LANGUAGE StaticPointers #-}

-- | However a call ends, it leaves nothing running and nothing in memory.
module FailureCases (cases) where

import Check
import Control.Concurrent (forkFinally, killThread, newEmptyMVar, putMVar, takeMVar, threadDelay)
import Control.Exception (bracket_)
import Control.Monad (forM_, forever, void, when)
import Data.Binary (Binary (..))
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.IORef (IORef, atomicModifyIORef', newIORef, readIORef, writeIORef)
import MPSystem
import MPSystem.Constraint (Encodable)
import MPSystem.Shuffle
import MPSystem.Team
import Parts
import System.IO.Unsafe (unsafePerformIO)

cases :: [Case]
cases =
  [ ("a call that throws leaves nothing behind", eachTrap throwing),
    ("a call that is cancelled leaves nothing behind", eachTrap cancelling),
    ("freed data is refused", freed),
    ("a key that holds NaN is refused", unordered),
    ("steps that are misused say so", misusing)
  ]

data Moment = Encoding | Decoding
  deriving (Eq, Enum)

-- | It springs the trap of the PE that encodes or decodes it.
newtype Mine = Mine ByteString

instance Binary Mine where
  put (Mine bytes) = put $! springing Encoding bytes
  get = get >>= \bytes -> pure $! Mine (springing Decoding bytes)

instance Encodable Mine

instance Sendable Mine where codec = static Codec

springing :: Moment -> a -> a
springing moment value = unsafePerformIO (value <$ (($ moment) =<< readIORef trap))

trap :: IORef (Moment -> IO ())
trap = unsafePerformIO (newIORef mempty)
{-# NOINLINE trap #-}

-- | How many threads are in the trap.
caught :: IORef Int
caught = unsafePerformIO (newIORef 0)
{-# NOINLINE caught #-}

onLast :: Sendable a => Closure (IO a) -> IO a
onLast = onPe 0

-- | Gives the check each call, and a way to set what the last PE does in the middle of it.
eachTrap :: ((Closure (IO ()) -> IO ()) -> IO () -> IO ()) -> IO ()
eachTrap check = do
  count <- peCount
  forM_ ((Encoding, load : maps ++ moves) : [(Decoding, moves) | count > 1]) $ \(moment, operations) ->
    forM_ operations $ \(name, operation) -> do
      before <- liveEverywhere
      with (loadDistributed (static mines)) $ \source -> do
        check (\action -> onLast (static setTrap <@> fromEnum moment `apply` action)) (operation source)
        onLast (static (writeIORef trap mempty >> readIORef caught)) `yields` 0
        length <$> collect source `yields` 60
      after <- liveEverywhere
      [(name, after - before) | after - before > 1000000] === []
  where
    load = ("loadDistributed", const (freeDistributed =<< loadDistributed (static mines)))

-- | The trap first waits its turn on the main PE, which by then has done what it can.
setTrap :: Int -> IO () -> IO ()
setTrap moment action = writeIORef trap $ \now ->
  when (fromEnum now == moment) (bracket_ (count 1) (count (-1)) (onPe 1 (static (pure ())) >>= \() -> action))
  where
    count change = atomicModifyIORef' caught (\n -> (n + change, ()))

-- | Two megabytes, nearly all on the main PE.
mines :: IO [(Int, Mine)]
mines = do
  (pe, count) <- (,) <$> thisPe <*> peCount
  pure [(key, Mine (Bytes.replicate 35000 (fromIntegral key))) | key <- [1 .. 60], pe == if key < 60 then 1 else count]

-- | The step waits for pieces that are still on their way.
liveEverywhere :: IO Int
liveEverywhere = sum <$> onEveryPe (static (\team -> (allToAll team =<< allPes) >> liveBytes))

throwing :: (Closure (IO ()) -> IO ()) -> IO () -> IO ()
throwing set call = set (static (errorWithoutStackTrace "trouble")) >> (call `failsWith` "trouble")

cancelling :: (Closure (IO ()) -> IO ()) -> IO () -> IO ()
cancelling set call = do
  (sprung, heard) <- newChannel 2
  set (static (\to -> send to () >> forever (threadDelay 1000000)) <@> sprung)
  ended <- newEmptyMVar
  caller <- forkFinally call (putMVar ended)
  receive heard `yields` Just ()
  killThread caller
  either show show <$> takeMVar ended `yields` "thread killed"

freed :: IO ()
freed = do
  gone <- with (distribute [(1, ())]) pure
  forM_ (maps ++ moves) (\(_, operation) -> operation gone `failsWith` "freed")

-- | It would also keep other keys from their places.
unordered :: IO ()
unordered = with (keyed [1, 2, 3]) $ \good -> with (keyed [3, 0 / 0, 1]) $ \bad -> do
  sortDistributedOn (static fst) bad `failsWith` "NaN"
  sortDistributed bad `failsWith` "NaN"
  reduceByKey (static const) bad `failsWith` "NaN"
  joinDistributed bad good `failsWith` "NaN"
  joinDistributed good bad `failsWith` "NaN"
  where
    keyed keys = distribute (zip (keys :: [Double]) "abc")

misusing :: IO ()
misusing = do
  onEveryPe (static (`allToAll` "")) `failsWith` "a value for each PE"
  onEveryPe (static (\team -> allToAll team (repeat ()))) `failsWith` "a value for each PE"
  onEveryPe (static (\team -> gather team 0 ())) `failsWith` "no PE 0"
  count <- peCount
  when (count > 1) $ do
    onEveryPe (static (\team -> thisPe >>= \pe -> gather team pe ())) `failsWith` " is at gather on PE"
    onEveryPe (static twoTypes) `failsWith` " is at allToAll"

twoTypes :: Team -> IO ()
twoTypes team = do
  (pe, pes) <- (,) <$> thisPe <*> allPes
  if pe == 1 then void (allToAll team pes) else void (allToAll team (map show pes))
