{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | pools PATH JOB ARGUMENT...: runs one of some jobs with a journal.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Monad (unless, void)
import Data.Binary (Binary)
import Data.Either (rights)
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Storable.Mutable as Mutable
import Data.Word (Word8)
import Foreign (Storable (..), fillBytes)
import GHC.Generics (Generic)
import qualified Later
import MPSystem
import MPSystem.Array
import MPSystem.Progress
import MPSystem.Distributed
import MPSystem.Tasks
import Samples
import System.Environment (getArgs, lookupEnv)
import System.Process (callCommand)

main :: IO ()
main = getArgs >>= dispatch
  where
    dispatch [path, "read"] = print =<< readJournal @Int @Int path [1 .. 9]
    dispatch [path, "read derived"] = print . map snd =<< readJournal @_ @Result path derivedTasks
    dispatch [path, "read some"] = print . map snd =<< readJournal @_ @Result path (take 2 (drop 1 derivedTasks))
    dispatch (path : job) = runJob (run path job)
    dispatch [] = error "no path"

run :: FilePath -> [String] -> IO ()
run path job = case job of
  ["usual", name, count] -> usual path name (read count)
  ["derived", count] -> derived path (read count)
  "squares" : numbers -> swept (static (\n -> n * n <$ putStr "+")) (map (read @Int) numbers)
  ["as doubles"] -> swept (static (pure @IO @Double . fromIntegral)) [1 :: Int]
  ["of words"] -> swept (static (pure @IO @Int . fromIntegral)) [1 :: Word]
  ["point"] -> swept (static (pure . Point)) [1]
  ["later point"] -> swept (static (pure . Later.Point . fromIntegral)) [1 :: Int]
  ["handles"] -> void (sweep journalled (static release) "x")
  ["of handles"] -> swept (static fetch) =<< mapM release "x"
  ["negated"] -> swept (static (pure . negate)) [1 :: Int]
  ["with a handle"] -> share (1 :: Int) >>= \table -> swept (static (const . readShared) <@> table) [()]
  ["slow reports"] -> print =<< sweep journalled {onProgress = \now -> unless (tasksDone now == 0) awaitAll} (static pure) [1, 2, 3 :: Int]
  ["padded", garbage] -> swept (static (\vector -> Storable.length vector <$ putStr "+")) . pure =<< padded (read garbage)
  ["picky"] -> print . rights =<< trySweep journalled (static picky) [1, 2, 3]
  ["command", command] -> swept (static callCommand) [command]
  _ -> error "no such job"
  where
    journalled = defaultSweep {journal = Just (Journal path "sweep")}
    awaitAll = readJournal @Int @Int path [1, 2, 3] >>= \found -> unless (length found == 3) (threadDelay 1000 >> awaitAll)
    swept :: (Sendable a, Sendable b, Show b) => Closure (a -> IO b) -> [a] -> IO ()
    swept action tasks = print =<< sweep journalled action tasks

picky :: Int -> IO Int
picky n = putStr "+" >> lookupEnv "FAILING" >>= \failing -> n <$ unless (failing /= Just (show n)) (fail "no")

newtype Point = Point Int
  deriving (Show, Generic, Binary)

instance Sendable Point where codec = static Codec

-- | Seven bytes lie between its fields.
data Padded = Padded Word8 Double

instance Storable Padded where
  sizeOf _ = 16
  alignment _ = 8
  peek at = Padded <$> peekByteOff at 0 <*> peekByteOff at 8
  poke at (Padded flag number) = pokeByteOff at 0 flag >> pokeByteOff at 8 number

instance StorableElement Padded where storable = static Dict

padded :: Word8 -> IO (Storable.Vector Padded)
padded garbage = do
  vector <- Mutable.new 2
  Mutable.unsafeWith vector (\at -> fillBytes at garbage 32)
  mapM_ (\index -> Mutable.write vector index (Padded 1 2)) [0, 1]
  Storable.unsafeFreeze vector
