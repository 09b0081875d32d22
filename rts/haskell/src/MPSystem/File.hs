-- | Files by descriptor. Unlike a 'System.IO.Handle', none reaches a program that this one runs.
module MPSystem.File (Fd, withAppending, readWhole, readRest, append, Lock (..), tryLock, synchronise, synchroniseName, nameOfOpen) where

import Control.Exception (bracket)
import Control.Monad (unless)
import Data.Bits ((.|.))
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.ByteString.Internal (createAndTrim)
import Data.ByteString.Unsafe (unsafeUseAsCStringLen)
import Data.List (dropWhileEnd)
import Foreign (allocaBytes, castPtr, fillBytes, poke)
import Foreign.C (CInt, CShort, eACCES, eAGAIN, getErrno)
import System.IO.Error (catchIOError, ioeSetFileName, modifyIOError)
import System.Posix (Fd (..), closeFd, fdReadBuf, fdWriteBuf, fileSize, getFdStatus, readSymbolicLink)
import System.Posix.Error (throwErrnoPathIfMinus1Retry)
import System.Posix.Internals (c_fcntl_lock, c_safe_open, o_APPEND, o_CREAT, o_RDONLY, o_RDWR, withFilePath)
import System.Posix.Unistd (fileSynchronise, fileSynchroniseDataOnly)

withOpen :: CInt -> FilePath -> (Fd -> IO a) -> IO a
withOpen flags path = bracket open closeFd
  where
    open = withFilePath path $ \name -> Fd <$> throwErrnoPathIfMinus1Retry "open" path (c_safe_open name (flags .|. closeOnExec) 0o666)
    closeOnExec = 0o2000000

withReading :: FilePath -> (Fd -> IO a) -> IO a
withReading = withOpen o_RDONLY

-- | For reading too. It makes the file if there is none.
withAppending :: FilePath -> (Fd -> IO a) -> IO a
withAppending = withOpen (o_RDWR .|. o_APPEND .|. o_CREAT)

readWhole :: FilePath -> IO ByteString
readWhole path = withReading path readRest

readRest :: Fd -> IO ByteString
readRest file = naming file (Bytes.concat <$> (pieces . max small . fromIntegral . fileSize =<< getFdStatus file))
  where
    small = 65536
    pieces size = do
      piece <- createAndTrim size (\into -> fromIntegral <$> fdReadBuf file into (fromIntegral size))
      if Bytes.null piece then pure [] else (piece :) <$> pieces small

-- | In one write where the system allows, so that two writers do not mix.
append :: Fd -> ByteString -> IO ()
append file bytes = unless (Bytes.null bytes) $ do
  written <- naming file . unsafeUseAsCStringLen bytes $ \(from, count) -> fdWriteBuf file (castPtr from) (fromIntegral count)
  append file (Bytes.drop (fromIntegral written) bytes)

data Lock = Held | HeldByAnother | Unsupported
  deriving (Eq)

-- | Of the whole file, until it is closed.
tryLock :: Fd -> IO Lock
tryLock (Fd file) = allocaBytes size $ \request -> do
  fillBytes request 0 size
  poke (castPtr request) forWriting
  result <- c_fcntl_lock file setOpenFileLock request
  cause <- getErrno
  pure (if result == 0 then Held else if cause `elem` [eAGAIN, eACCES] then HeldByAnother else Unsupported)
  where
    size = 64 -- more than a struct flock
    forWriting = 1 :: CShort
    setOpenFileLock = 37

-- | Returns once what was written would outlast a crash of the host.
synchronise :: Fd -> IO ()
synchronise file = naming file (fileSynchroniseDataOnly file)

-- | The same for the entry in its folder. Some file systems, and some folders' permissions, do not
-- allow that.
synchroniseName :: Fd -> IO ()
synchroniseName file = do
  folder <- dropWhileEnd (/= '/') <$> nameOfOpen file
  withReading folder fileSynchronise `catchIOError` const (pure ())

-- | Absolute, and through no symbolic link.
nameOfOpen :: Fd -> IO FilePath
nameOfOpen (Fd file) = readSymbolicLink ("/proc/self/fd/" ++ show file)

naming :: Fd -> IO a -> IO a
naming file action = action `catchIOError` \failure -> do
  path <- nameOfOpen file
  modifyIOError (`ioeSetFileName` path) (ioError failure)
