{-# LANGUAGE OverloadedStrings #-}

-- | The file in which a work pool records finished tasks. docs/journal.md gives its format, which
-- every later release must read.
module MPSystem.Journal (Journal (..), JournalError (..), withJournal) where

import Control.Exception
import Control.Monad (unless, when)
import qualified Crypto.Hash.SHA1 as SHA1
import Data.Binary (decode, encode)
import Data.ByteString.Lazy (ByteString)
import qualified Data.ByteString.Lazy as Lazy
import Data.IORef (newIORef, readIORef, writeIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Maybe (isJust)
import Data.Word (Word32)
import Foreign.C (CInt (..), throwErrnoIfMinus1Retry_)
import GHC.Clock (getMonotonicTime)
import GHC.IO.FD (fdFD)
import GHC.IO.Handle.FD (handleToFd)
import GHC.IO.Handle.Lock (LockMode (..), hTryLock)
import System.IO
import System.IO.Error (isAlreadyInUseError)

-- | A job is known by this name, the arguments of its closure and its tasks. Its code is not part
-- of that, so a program may be rebuilt between runs: change the name when the results would change.
data Journal = Journal {journalPath :: FilePath, journalName :: String}

-- | The path, and why the file was refused. It has not been changed.
data JournalError = JournalError FilePath String

instance Show JournalError where
  show (JournalError path cause) = path ++ ": " ++ cause

instance Exception JournalError

magic :: ByteString
magic = "\x89MPSYSTEM JOURNAL\r\n\0"

version :: Word32
version = 1

sealed :: ByteString -> ByteString
sealed bytes = bytes <> Lazy.take 8 (Lazy.fromStrict (SHA1.hashlazy bytes))

unsealed :: ByteString -> Maybe ByteString
unsealed whole = if sealed bytes == whole then Just bytes else Nothing
  where
    bytes = Lazy.take (Lazy.length whole - 8) whole

-- | Gives the action the results that are recorded, by task, and a way to record more. The job is
-- made of the given parts and has this many tasks.
withJournal ::
  Journal -> [ByteString] -> Int -> (ByteString -> Maybe b) -> (IntMap b -> (Int -> ByteString -> IO ()) -> IO a) -> IO a
withJournal (Journal path name) parts count parse use = bracket open hClose $ \file -> do
  locked <- hTryLock file ExclusiveLock
  unless locked inUse
  size <- hFileSize file
  start <- Lazy.hGet file (fromIntegral (Lazy.length header))
  (end, results) <-
    if start == header
      then readRecords refuse count parse file size
      else (0, mempty) <$ mapM_ refuse (faultIn start)
  when (end < size) (hSetFileSize file end)
  hSeek file AbsoluteSeek end
  when (end == 0) (Lazy.hPut file header >> hFlush file)
  lastSync <- newIORef =<< getMonotonicTime
  -- A write outlasts a kill. Only a crash of the host needs the disk, which is slow.
  let record index bytes = do
        Lazy.hPut file (sealed (encode (index :: Int, Lazy.length bytes)) <> sealed bytes) >> hFlush file
        now <- getMonotonicTime
        due <- (< now - 1) <$> readIORef lastSync
        when due (writeIORef lastSync now >> synchronise file)
  use results record <* synchronise file
  where
    refuse :: String -> IO x
    refuse = throwIO . JournalError path
    inUse :: IO x
    inUse = refuse "this journal is in use by another run"
    open = catchJust (\e -> if isAlreadyInUseError e then Just () else Nothing) (openBinaryFile path ReadWriteMode) (const inUse)

    job = Lazy.fromStrict (SHA1.hashlazy (foldMap encode (encode name : parts)))
    header = sealed (magic <> encode version <> encode count <> job)
    faultIn start
      | start `Lazy.isPrefixOf` header = Nothing -- new, or its first write was torn
      | not (magic `Lazy.isPrefixOf` start) = Just "this file is not a journal"
      | Lazy.length its == 4 && decode its > version =
        Just ("this journal has format " ++ show (decode its :: Word32) ++ ", and needs a later release")
      | Lazy.length start == Lazy.length header && isJust (unsealed start) = Just "this is the journal of another job"
      | otherwise = Just "this journal's header is damaged, or is another job's and incomplete"
      where
        its = Lazy.take 4 (Lazy.drop (Lazy.length magic) start)

-- | Gives the end of the last good record, and the results.
readRecords :: (String -> IO ()) -> Int -> (ByteString -> Maybe b) -> Handle -> Integer -> IO (Integer, IntMap b)
readRecords refuse count parse file size = go mempty
  where
    go results = do
      start <- hTell file
      let stop = pure (start, results)
          damaged cause = refuse (cause ++ " at byte " ++ show start ++ "; cut the file there to keep the records before it") >> stop
          -- After a crash of the host, what had not reached the disk may read as zeros.
          badChecksum = restIsZeros >>= \torn -> if torn then stop else damaged "this journal is damaged"
      heading <- Lazy.hGet file 24
      case decode <$> unsealed heading of
        _ | Lazy.length heading < 24 -> stop
        Nothing -> badChecksum
        Just (index, bytes)
          | start + 24 + toInteger bytes + 8 > size -> stop
          | bytes < 0 || index < 0 || index >= count -> damaged "this journal has no task of this job"
          | otherwise ->
            Lazy.hGet file (bytes + 8) >>= \body -> case parse <$> unsealed body of
              Nothing -> badChecksum
              Just Nothing -> damaged "this journal has a result of another type"
              Just (Just result) -> go $! IntMap.insert index result results
    restIsZeros = Lazy.hGet file 65536 >>= \rest ->
      if Lazy.null rest || Lazy.any (/= 0) rest then pure (Lazy.null rest) else restIsZeros

synchronise :: Handle -> IO ()
synchronise file = handleToFd file >>= throwErrnoIfMinus1Retry_ "fdatasync" . cSync . fdFD

foreign import ccall safe "fdatasync" cSync :: CInt -> IO CInt
