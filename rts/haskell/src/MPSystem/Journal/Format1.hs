{-# LANGUAGE OverloadedStrings #-}

-- | Reading the journals that 0.2.0 wrote.
module MPSystem.Journal.Format1 (headerSize, isOfJob, results) where

import Control.Monad (when)
import Data.Binary (decode, encode, get)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Lazy as Lazy
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import MPSystem.Closure (Argument (..))
import MPSystem.Journal.Format (decodeWhole, digest, unsealed)
import MPSystem.Sendable

headerSize :: Int
headerSize = 60

-- | The number of tasks, and the job's identity.
headerOf :: ByteString -> Either String (Int, ByteString)
headerOf file = case unsealed "" (Bytes.take headerSize file) of
  Just front -> Right (decode (Lazy.fromStrict (Bytes.drop 24 front)), Bytes.drop 32 front)
  Nothing -> Left "this journal's header is damaged"

-- | More tasks may follow those that it was written for.
isOfJob :: Sendable a => String -> [Argument] -> [a] -> ByteString -> Either String Bool
isOfJob name given tasks file = do
  (count, identity) <- headerOf file
  pure (identity == digest (encode name : map inFormat1 given ++ map (serialise . putFormat1) (take count tasks)))

-- | By their tasks' places in the list. That is all it knows them by, so a shorter list cannot be right.
results :: Sendable b => [a] -> ByteString -> Either String (IntMap b)
results tasks file = do
  (count, _) <- headerOf file
  when (length tasks < count) $
    Left ("this journal has format 1, so give all " ++ show count ++ " tasks that it was written for, in their order")
  go count headerSize mempty
  where
    go count start known
      | Bytes.length rest < 24 = Right known
      | otherwise = case decodeWhole get =<< unsealed "" (Bytes.take 24 rest) of
        Nothing -> tornBefore 24
        Just (index, size)
          | size > Bytes.length rest - 32 -> Right known
          | otherwise -> do
            when (size < 0 || index < 0 || index >= count) (damaged "this journal has no task of this job")
            case decodeWhole getFormat1 <$> unsealed "" (Bytes.take (size + 8) (Bytes.drop 24 rest)) of
              Nothing -> tornBefore (size + 32)
              Just Nothing -> damaged "this journal has a result of another type"
              Just (Just result) -> go count (start + size + 32) $! IntMap.insert index result known
      where
        rest = Bytes.drop start file
        damaged :: String -> Either String x
        damaged cause = Left (cause ++ " at byte " ++ show start ++ "; cut the file there to keep the records before it")
        -- After a crash of the host, what had not reached the disk may read as zeros.
        tornBefore place = if Bytes.all (== 0) (Bytes.drop place rest) then Right known else damaged "this journal is damaged"
