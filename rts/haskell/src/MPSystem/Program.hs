{-# LANGUAGE OverloadedStrings #-}

-- | The program that this PE runs.
module MPSystem.Program (executable, programHash, inGhci, complain) where

import Control.Monad ((<$!>))
import qualified Crypto.Hash.SHA1 as SHA1
import Data.ByteString (ByteString)
import qualified Data.ByteString.Char8 as Bytes
import qualified Data.Set as Set
import qualified GHC.Foreign
import GHC.IO.Encoding (getFileSystemEncoding, mkTextEncoding)
import MPSystem.File
import System.Environment (getProgName)
import System.IO (hFlush, stderr)
import System.IO.Error (catchIOError)
import System.IO.Unsafe (unsafePerformIO)

executable :: FilePath
executable = "/proc/self/exe"

-- | Of the executable, and of any Haskell libraries that it has loaded. It takes some tens of
-- milliseconds, once.
programHash :: ByteString
programHash = unsafePerformIO $ do
  mapped <- map (Bytes.dropWhile (/= '/')) . Bytes.lines <$> readWhole "/proc/self/maps"
  encoding <- getFileSystemEncoding
  libraries <- mapM (`Bytes.useAsCStringLen` GHC.Foreign.peekCStringLen encoding) (Set.toList (Set.fromList (filter isHaskell mapped)))
  SHA1.hash . Bytes.concat <$> mapM ((SHA1.hash <$!>) . readWhole) (executable : libraries)
  where
    isHaskell path = "libHS" `Bytes.isPrefixOf` snd (Bytes.breakEnd (== '/') path) && ".so" `Bytes.isSuffixOf` path
{-# NOINLINE programHash #-}

inGhci :: IO Bool
inGhci = (== "<interactive>") <$> getProgName

-- | Writes the line whole, so that PEs do not interleave, and in UTF-8, so that no locale can
-- refuse it.
complain :: String -> IO ()
complain message = (`catchIOError` const (pure ())) $ do
  name <- getProgName
  encoding <- mkTextEncoding "UTF-8//ROUNDTRIP"
  Bytes.hPut stderr =<< GHC.Foreign.withCStringLen encoding (name ++ ": " ++ message ++ "\n") Bytes.packCStringLen
  hFlush stderr
