-- | The C API, as far as this library needs it. One thread calls at a time, 'wake', 'isForked' and spans aside.
module MPSystem.Backend
  ( Backend,
    Pe,
    mainPe,
    Life (..),
    mainLife,
    Presence (..),
    News (..),
    Opcode,
    helloOpcode,
    letterOpcode,
    layoutOpcode,
    pieceOpcode,
    peerOpcode,
    Envelope (..),
    JobError (..),
    start,
    whoAmI,
    ownLife,
    isSurviving,
    readNews,
    trySend,
    probe,
    receive,
    borrow,
    sleep,
    sleepUntil,
    wake,
    isForked,
    beginSpan,
    endSpan,
    quit,
  )
where

import Control.Exception (Exception, throwIO)
import Control.Monad (foldM_, forM_, void, when)
import Data.ByteString (ByteString)
import Data.ByteString.Internal (create)
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Unsafe (unsafeUseAsCStringLen)
import Data.Int (Int32, Int64)
import Data.Word (Word32, Word64, Word8)
import Foreign (Ptr, alloca, allocaBytesAligned, castPtr, copyBytes, peek, peekByteOff, plusPtr)
import Foreign.C (CInt (..), CSize (..), CString, peekCString, withCString)
import GHC.Clock (getMonotonicTime)

-- | A processing element: one process of the job, numbered from 1.
type Pe = Int

-- | PE 1, which runs the main program.
mainPe :: Pe
mainPe = 1

-- | One run of a PE. Under @mprun --survive@ a worker that is lost may be started again.
data Life = Life {lifePe :: !Pe, incarnation :: !Int}
  deriving (Eq, Ord)

mainLife :: Life
mainLife = Life mainPe 0

-- | A PE is expected while mprun is starting it again.
data Presence = Up | Expected | Gone
  deriving (Eq)

-- | A life has begun or ended.
data News = News {subject :: !Life, presence :: !Presence, lossStatus :: !Int}

type Opcode = Word32

-- | "MPSystem.Hello" has the first, and "MPSystem.Framing" the next three.
helloOpcode, letterOpcode, layoutOpcode, pieceOpcode, peerOpcode, noticeOpcode :: Opcode
helloOpcode = 0
letterOpcode = 1
layoutOpcode = 2
pieceOpcode = 3
peerOpcode = 4
noticeOpcode = 239 -- MPSYSTEM_MAX_OPCODE

data Envelope = Envelope {sender :: !Pe, opcode :: !Opcode, size :: !Int}

-- | The library was misused, or the backend failed.
newtype JobError = JobError String

instance Show JobError where
  show (JobError cause) = cause

instance Exception JobError

-- | Lasts until the process exits, because any thread may 'wake' it until then.
newtype Backend = Backend (Ptr ())

-- | On the named backend, or else the one that the user has chosen.
start :: Maybe String -> IO Backend
start choice = do
  backend <- cCreate
  forM_ choice $ \name -> check backend (withCString name . cSetBackend)
  forM_ (zip [helloOpcode ..] ["hello", "letter", "layout", "piece"]) $ \(code, name) ->
    check backend (\b -> withCString name (cNameOpcode b code))
  _ <- check backend (`cSetPeerOpcode` peerOpcode)
  _ <- check backend cStart
  -- GHC does not say when its threads are all blocked.
  cDetectWork
  backend <$ check backend cSync

-- | This PE, and the number of PEs.
whoAmI :: Backend -> IO (Pe, Int)
whoAmI backend = (,) <$> check backend cThisPe <*> check backend cPeCount

ownLife :: Backend -> IO Life
ownLife backend = Life <$> check backend cThisPe <*> check backend cIncarnation

isSurviving :: Backend -> IO Bool
isSurviving backend = (== 1) <$> check backend cSurvives

-- | From the message under 'peerOpcode' that has just been received, which is an mpsystem_peer_event.
readNews :: Backend -> Pe -> ByteString -> IO News
readNews backend pe event = unsafeUseAsCStringLen event $ \(at, _) -> do
  life <- peekByteOff at 4 :: IO Word32
  status <- peekByteOff at 8 :: IO Int32
  up <- check backend (`cIsUp` fromIntegral pe)
  expected <- check backend (`cIsExpected` fromIntegral pe)
  let now | up == 1 = Up | expected == 1 = Expected | otherwise = Gone
  pure $! News (Life pe (fromIntegral life)) now (fromIntegral status)

-- | Several chunks are gathered in a loan.
trySend :: Backend -> Pe -> Opcode -> Lazy.ByteString -> IO Bool
trySend backend to code bytes = case Lazy.toChunks bytes of
  [chunk] -> unsafeUseAsCStringLen chunk $ \(from, count) ->
    (== 1) <$> check backend (\b -> cTrySend b (fromIntegral to) code (castPtr from) (fromIntegral count))
  chunks -> alloca $ \place -> do
    lent <- (== 1) <$> check backend (\b -> cTryLoan b (fromIntegral to) total place)
    when lent $ do
      loan <- peek place
      foldM_ append loan chunks
      void (check backend (\b -> cSendLoan b loan code total))
    pure lent
  where
    total = fromIntegral (Lazy.length bytes)
    append at chunk = unsafeUseAsCStringLen chunk $ \(from, count) ->
      at `plusPtr` count <$ copyBytes at (castPtr from) count

withEnvelope :: (Ptr Envelope -> IO a) -> IO a
withEnvelope = allocaBytesAligned 16 8

-- | Describes the next message, if one is there. The layout is that of mpsystem_envelope.
probe :: Backend -> IO (Maybe Envelope)
probe backend = withEnvelope $ \at -> do
  found <- check backend (`cProbe` at)
  if found == 0
    then pure Nothing
    else do
      from <- peekByteOff at 0 :: IO Word32
      code <- peekByteOff at 4
      count <- peekByteOff at 8 :: IO Word64
      pure $! Just $! Envelope (fromIntegral from) code (fromIntegral count)

-- | Takes the message that 'probe' described. A notice may have overtaken it, and gives 'Nothing'.
receive :: Backend -> Envelope -> IO (Maybe ByteString)
receive backend probed = withEnvelope $ \at -> do
  bytes <- create (size probed) $ \into ->
    void (check backend (\b -> cRecv b into (fromIntegral (size probed)) at))
  code <- peekByteOff at 4
  pure $! if code == noticeOpcode then Nothing else Just bytes

-- | As 'receive', but the action reads the message where it lies.
borrow :: Backend -> (Ptr Word8 -> IO a) -> IO (Maybe a)
borrow backend action = withEnvelope $ \at -> alloca $ \place -> do
  void (check backend (\b -> cBorrow b place at))
  code <- peekByteOff at 4
  payload <- peek place
  result <- if code == noticeOpcode then pure Nothing else Just <$> action payload
  result <$ check backend (`cReturn` payload)

-- | Waits for a message, for room after a refusal, or for 'wake'.
sleep :: Backend -> IO ()
sleep backend = void (check backend (`cWait` (-1)))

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

-- GHCi cannot interpret capi imports.

-- These may wait, so other Haskell threads run meanwhile.
foreign import ccall safe "mpsystem_start" cStart :: Backend -> IO CInt
foreign import ccall safe "mpsystem_sync" cSync :: Backend -> IO CInt
foreign import ccall safe "mpsystem_wait" cWait :: Backend -> Int64 -> IO CInt
foreign import ccall safe "mpsystem_quit" cQuit :: Backend -> CInt -> IO CInt

-- These do not, and a safe call would cost a switch of operating-system thread.
foreign import ccall unsafe "mpsystem_create" cCreate :: IO Backend
foreign import ccall unsafe "mpsystem_error" cError :: Backend -> IO CString
foreign import ccall unsafe "mpsystem_set_backend" cSetBackend :: Backend -> CString -> IO CInt
foreign import ccall unsafe "mpsystem_this_pe" cThisPe :: Backend -> IO CInt
foreign import ccall unsafe "mpsystem_pe_count" cPeCount :: Backend -> IO CInt
foreign import ccall unsafe "mpsystem_set_peer_opcode" cSetPeerOpcode :: Backend -> Opcode -> IO CInt
foreign import ccall unsafe "mpsystem_survives" cSurvives :: Backend -> IO CInt
foreign import ccall unsafe "mpsystem_incarnation" cIncarnation :: Backend -> IO CInt
foreign import ccall unsafe "mpsystem_is_up" cIsUp :: Backend -> Word32 -> IO CInt
foreign import ccall unsafe "mpsystem_is_expected" cIsExpected :: Backend -> Word32 -> IO CInt
foreign import ccall unsafe "mpsystem_is_forked" isForked :: Backend -> IO CInt
foreign import ccall unsafe "mpsystem_wake" wake :: Backend -> IO ()
foreign import ccall unsafe "mpsystem_detect_work" cDetectWork :: IO ()
foreign import ccall unsafe "mpsystem_begin_span" beginSpan :: CString -> IO Word64
foreign import ccall unsafe "mpsystem_end_span" endSpan :: Word64 -> IO ()
foreign import ccall unsafe "mpsystem_probe" cProbe :: Backend -> Ptr Envelope -> IO CInt
foreign import ccall unsafe "mpsystem_return" cReturn :: Backend -> Ptr Word8 -> IO CInt
foreign import ccall unsafe "mpsystem_name_opcode"
  cNameOpcode :: Backend -> Opcode -> CString -> IO CInt
foreign import ccall unsafe "mpsystem_recv"
  cRecv :: Backend -> Ptr Word8 -> CSize -> Ptr Envelope -> IO CInt
foreign import ccall unsafe "mpsystem_borrow"
  cBorrow :: Backend -> Ptr (Ptr Word8) -> Ptr Envelope -> IO CInt
foreign import ccall unsafe "mpsystem_try_send"
  cTrySend :: Backend -> Word32 -> Opcode -> Ptr Word8 -> CSize -> IO CInt
foreign import ccall unsafe "mpsystem_try_loan"
  cTryLoan :: Backend -> Word32 -> CSize -> Ptr (Ptr Word8) -> IO CInt
foreign import ccall unsafe "mpsystem_send_loan"
  cSendLoan :: Backend -> Ptr Word8 -> Opcode -> CSize -> IO CInt
