{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE StaticPointers #-}

-- | transfer WHAT: prints the milliseconds that it takes to send 100 MB to PE 2, as a bytestring or a
-- storable or unboxed vector; or a million records, as they travel or by their derived Binary instance;
-- or, for spawn, the microseconds to run an empty process there.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (replicateM_, unless)
import Data.Binary (Binary)
import qualified Data.ByteString as Bytes
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as Unboxed
import GHC.Clock (getMonotonicTime)
import GHC.Generics (Generic)
import MPSystem
import MPSystem.Array ()
import MPSystem.Constraint (Encodable)
import System.Environment (getArgs)

main :: IO ()
main = runJob (getArgs >>= measure >>= print)
  where
    measure ["bytestring"] = transfer (static (fromIntegral . Bytes.last)) (Bytes.replicate 100000000 1)
    measure ["storable"] = transfer (static Storable.last) (Storable.replicate 12500000 1)
    measure ["unboxed"] = transfer (static Unboxed.last) (Unboxed.replicate 12500000 1)
    measure ["records"] = transfer (static (\records -> let Particle _ mass _ _ = last records in mass)) =<< million (\n -> Particle n 1 (even n) "ion")
    measure ["binary"] = transfer (static (\records -> let ByBinary _ mass _ _ = last records in mass)) =<< million (\n -> ByBinary n 1 (even n) "ion")
    measure _ = (* 10) <$> seconds (replicateM_ 100000 (await =<< spawnIOAt 2 (static (pure ()))))

data Particle = Particle !Int !Double !Bool String
  deriving (Generic, Binary)

instance Sendable Particle where codec = static Codec

data ByBinary = ByBinary !Int !Double !Bool String
  deriving (Generic, Binary)

instance Encodable ByBinary

instance Sendable ByBinary where codec = static Codec

million :: (Int -> a) -> IO [a]
million record = records <$ mapM_ evaluate records
  where
    records = map record [1 .. 1000000]

transfer :: Sendable a => Closure (a -> Double) -> a -> IO Double
transfer lastOf value = do
  _ <- evaluate value
  fmap (* 1000) . seconds $ do
    found <- await =<< spawnAt 2 (lastOf <@> value)
    unless (found == 1) (errorWithoutStackTrace "the value was damaged")

seconds :: IO () -> IO Double
seconds action = do
  start <- getMonotonicTime
  action
  subtract start <$> getMonotonicTime
