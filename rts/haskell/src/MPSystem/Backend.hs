{-# LANGUAGE CApiFFI #-}

-- | The C API, as far as this library needs it. One thread calls at a time, 'wake' aside.
module MPSystem.Backend
  ( Backend,
    Pe,
    mainPe,
    helloOpcode,
    letterOpcode,
    noticeOpcode,
    maxMessageSize,
    Message (..),
    JobError (..),
    start,
    whoAmI,
    trySend,
    poll,
    sleep,
    sleepUntil,
    wake,
    quit,
  )
where

import Control.Exception (Exception, throwIO)
import Control.Monad (forM_, void, when)
import Data.ByteString (ByteString)
import Data.ByteString.Internal (createUptoN)
import Data.ByteString.Unsafe (unsafeUseAsCStringLen)
import Data.Int (Int64)
import Data.Word (Word32, Word64, Word8)
import Foreign (Ptr, allocaBytesAligned, castPtr, peekByteOff)
import Foreign.C (CInt (..), CSize (..), CString, peekCString, withCString)
import GHC.Clock (getMonotonicTime)

-- | A processing element: one process of the job, numbered from 1.
type Pe = Int

-- | PE 1, which runs the main program.
mainPe :: Pe
mainPe = 1

type Opcode = Word32

-- | A worker says hello once, at the start. Everything after that is a letter.
helloOpcode, letterOpcode :: Opcode
helloOpcode = 0
letterOpcode = 1

data Message = Message {sender :: Pe, opcode :: Opcode, payload :: ByteString}

-- | The library was misused, or the backend failed.
newtype JobError = JobError String

instance Show JobError where
  show (JobError cause) = cause

instance Exception JobError

-- | Lasts until the process exits, because any thread may 'wake' it until then.
newtype Backend = Backend (Ptr ())

start :: IO Backend
start = do
  backend <- cCreate
  forM_ [(helloOpcode, "hello"), (letterOpcode, "letter")] $ \(code, name) ->
    check backend (\b -> withCString name (cNameOpcode b code))
  mapM_ (check backend) [cStart, cSync]
  pure backend

-- | This PE, and the number of PEs.
whoAmI :: Backend -> IO (Pe, Int)
whoAmI backend = (,) <$> check backend cThisPe <*> check backend cPeCount

trySend :: Backend -> Pe -> Opcode -> ByteString -> IO Bool
trySend backend to code bytes = unsafeUseAsCStringLen bytes $ \(from, size) ->
  (== 1) <$> check backend (\b -> cTrySend b (fromIntegral to) code (castPtr from) (fromIntegral size))

-- | Takes the next message, if one is there.
poll :: Backend -> IO (Maybe Message)
poll backend = allocaBytesAligned 16 8 $ \envelope -> do
  -- The layout is that of mpsystem_envelope.
  let from = fromIntegral <$> (peekByteOff envelope 0 :: IO Word32)
      code = peekByteOff envelope 4
      size = fromIntegral <$> (peekByteOff envelope 8 :: IO Word64)
  found <- check backend (`cProbe` envelope)
  if found == 0
    then pure Nothing
    else do
      capacity <- size
      bytes <- createUptoN capacity $ \into ->
        check backend (\b -> cRecv b into (fromIntegral capacity) envelope) >> size
      Just <$> (Message <$> from <*> code <*> pure bytes)

-- | Waits for a message, for room after a refusal, or for 'wake'.
sleep :: Backend -> IO ()
sleep backend = void (check backend (`cWait` noLimit))

-- | As 'sleep', but gives 'False' at once if 'getMonotonicTime' has passed the deadline.
sleepUntil :: Backend -> Double -> IO Bool
sleepUntil backend deadline = do
  left <- (deadline -) <$> getMonotonicTime
  when (left > 0) (void (check backend (`cWait` ceiling (left * 1e9))))
  pure (left > 0)

-- | Returns the job's exit status.
quit :: Backend -> Int -> IO Int
quit backend code = check backend (`cQuit` fromIntegral code)

check :: Backend -> (Backend -> IO CInt) -> IO Int
check backend call = do
  result <- call backend
  when (result < 0) $ cError backend >>= peekCString >>= throwIO . JobError
  pure (fromIntegral result)

-- Each use of a constant is a call, and a call is safe unless it says otherwise.
foreign import capi unsafe "mpsystem_c.h value MPSYSTEM_MAX_OPCODE" noticeOpcode :: Opcode
foreign import capi unsafe "mpsystem_c.h value MPSYSTEM_MAX_MESSAGE_SIZE" maxMessageSize :: Int64
foreign import capi unsafe "mpsystem_c.h value MPSYSTEM_FOREVER" noLimit :: Int64

-- These may wait, so other Haskell threads run meanwhile.
foreign import capi safe "mpsystem_c.h mpsystem_start" cStart :: Backend -> IO CInt
foreign import capi safe "mpsystem_c.h mpsystem_sync" cSync :: Backend -> IO CInt
foreign import capi safe "mpsystem_c.h mpsystem_wait" cWait :: Backend -> Int64 -> IO CInt
foreign import capi safe "mpsystem_c.h mpsystem_quit" cQuit :: Backend -> CInt -> IO CInt

-- These do not, and a safe call would cost a switch of operating-system thread.
foreign import capi unsafe "mpsystem_c.h mpsystem_create" cCreate :: IO Backend
foreign import capi unsafe "mpsystem_c.h mpsystem_this_pe" cThisPe :: Backend -> IO CInt
foreign import capi unsafe "mpsystem_c.h mpsystem_pe_count" cPeCount :: Backend -> IO CInt
foreign import capi unsafe "mpsystem_c.h mpsystem_wake" wake :: Backend -> IO ()
foreign import capi unsafe "mpsystem_c.h mpsystem_probe" cProbe :: Backend -> Ptr () -> IO CInt
foreign import capi unsafe "mpsystem_c.h mpsystem_name_opcode"
  cNameOpcode :: Backend -> Opcode -> CString -> IO CInt
foreign import capi unsafe "mpsystem_c.h mpsystem_recv"
  cRecv :: Backend -> Ptr Word8 -> CSize -> Ptr () -> IO CInt
foreign import capi unsafe "mpsystem_c.h mpsystem_try_send"
  cTrySend :: Backend -> Word32 -> Opcode -> Ptr () -> CSize -> IO CInt

-- capi cannot express a const result.
foreign import ccall unsafe "mpsystem_error" cError :: Backend -> IO CString
