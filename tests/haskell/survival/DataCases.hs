{-# LANGUAGE StaticPointers #-}

-- | Resident data, futures, channels and streams on a PE that is lost.
module DataCases (withRestarts, withNoRestarts) where

import Check
import Control.Concurrent (myThreadId, newEmptyMVar, putMVar, takeMVar, yield)
import Control.Exception (evaluate, onException)
import Control.Monad (foldM, replicateM, unless, void, when)
import qualified Data.ByteString as Bytes
import Data.List (sort)
import GHC.Conc (BlockReason (..), ThreadStatus (..), threadStatus)
import MPSystem
import MPSystem.Collective
import MPSystem.Control
import MPSystem.Shuffle
import MPSystem.Survival
import Mortal
import System.IO.Unsafe (unsafePerformIO)

numbers :: [Int]
numbers = [0 .. 19]

withRestarts :: [Case]
withRestarts =
  [ ( "a new life gets a shared value, even one that a lost worker shared",
      do
        table <- onPe 3 (static share <@> Bytes.replicate 3000000 1)
        kill 2 >> kill 3
        mapM (\pe -> await =<< spawnAt pe (static Bytes.length `apply` shared table)) [2, 3] `yields` [3000000, 3000000]
        freeShared table >> kill 2
        onPe 2 (static readShared <@> table) `failsWith` "has been freed"
    ),
    ( "only the lost part is rebuilt",
      do
        squares <- mapDistributed (static (unsafePerformIO . dieOnFirst 0 "part")) =<< distribute numbers
        kill 3
        replicateM 2 (collect squares) `yields` replicate 2 (map (^ (2 :: Int)) numbers)
        mapM (ticks . ("part-" ++) . show) numbers `yields` concatMap (replicate 5) [1, 1, 2, 1]
    ),
    ( "a map and a fold go on through a loss",
      do
        source <- distribute numbers
        (collect =<< mapDistributed (static (unsafePerformIO . dieOnFirst 1 "map")) source) `yields` map (^ (2 :: Int)) numbers
        foldDistributed (static (unsafePerformIO . dieOnFirst 2 "fold")) (static (+)) 0 source `yields` 2470
        foldDistributed (static (unsafePerformIO . dieOnFirst 99 "bad")) (static (+)) 0 source `failsWith` "was lost with 3 workers"
    ),
    ( "a shuffle goes on through a loss, and is rebuilt after one",
      do
        sorted <- sortDistributedOn (static (negate . unsafePerformIO . dieOnFirst 1 "key")) =<< distribute numbers
        kill 2 >> kill 4
        collect sorted `yields` reverse numbers
    ),
    ( "a part whose source has been freed is lost",
      do
        source <- distribute numbers
        negated <- mapParts (static (map negate)) source
        freeDistributed source >> kill 3
        collect negated `throws` PeLost 3
    ),
    ( "a part that IO made is lost, unless that is repeatable",
      do
        let shard = static (pure <$> thisPe)
        once <- loadDistributed shard
        again <- loadDistributed (repeatable shard)
        kill 4
        collect once `throws` PeLost 4
        collect again `yields` [1, 2, 3, 4]
    ),
    ( "a future throws, and can be cancelled",
      do
        future <- spawnIOAt 2 (static hang)
        kill 2
        await future `throws` PeLost 2
        cancel future
    ),
    ( "a handle does not find what the next life keeps",
      do
        old <- kill 2 >> onPe 2 (static release <@> 'a')
        new <- kill 2 >> onPe 2 (static release <@> 'b')
        fetch old `throws` PeLost 2
        onPe 3 (static fetch <@> old) `throws` PeLost 2
        discard old
        fetch new `yields` 'b'
    ),
    ( "a channel on a lost PE throws",
      do
        (sender, receiver) <- onPe 2 (static (newChannel 1))
        void (concurrently [receive receiver `throws` PeLost 2, kill 2])
        send sender 'a' `throws` PeLost 2
    ),
    ( "a channel whose sender is lost throws once, and goes on",
      do
        (sender, receiver) <- newChannel 1
        forkAt 2 (static (\back -> send back 'a' >> die) <@> sender)
        awaitLossOf receiver
        forkAt 3 (static (`send` 'b') <@> sender)
        receive receiver `yields` Just 'b'
    ),
    ( "a waiter that is lost, or has given up, does not keep the news from the others",
      do
        (sender, receiver) <- newChannel 1
        forkAt 2 (static (\its -> tick "reader" >> void (receive its)) <@> (receiver :: Receiver Char))
        onPe 3 (static (void . receiveWithin 20000) <@> receiver)
        awaitTicks "reader" 1 >> kill 2 >> onPe 3 (static (pure ()))
        receive receiver `throws` PeLost 2
        close sender
    ),
    ( "a wait that was given up neither takes the news nor hides a value",
      do
        (sender, receiver) <- newChannel 1
        onPe 3 (static (void . receiveWithin 20000) <@> receiver)
        kill 2
        onPe 4 (static receive <@> receiver) `throws` PeLost 2
        send sender 'a'
        onPe 3 (static receive <@> receiver) `yields` Just 'a'
    ),
    ( "every thread that waits to receive is told",
      do
        (_, receiver) <- newChannel 1
        readers <- spawnIOAt 3 (static twoReaders <@> receiver)
        awaitTicks "readers" 1 >> kill 2 >> await readers
    ),
    ( "a long chain of shuffles is rebuilt, or found to be lost, at once",
      do
        source <- distribute numbers
        shuffled <- foldM (\list _ -> repartition list) source [1 .. 20 :: Int]
        kill 2 >> kill 3
        (sort <$> collect shuffled) `yields` numbers
        freeDistributed source >> kill 2
        collect shuffled `throws` PeLost 2
    ),
    ( "a stream throws where its producer was lost",
      do
        elements <- consume =<< onPe 2 (static (offer . enumFrom) <@> (0 :: Int))
        take 3 elements === [0, 1, 2]
        kill 2
        evaluate (length elements) `throws` PeLost 2
    ),
    ( "a team throws",
      onEveryPe (static (\team -> thisPe >>= \pe -> when (pe == 3) die >> barrier team)) `throws` PeLost 3
    ),
    ( "the processes of a lost PE are cancelled",
      do
        onPe 2 (static (void (spawnIOAt mainPe (static orphan))))
        awaitTicks "orphan" 1 >> kill 2 >> awaitTicks "orphan-cancelled" 1
    )
  ]

awaitLossOf :: Receiver Char -> IO ()
awaitLossOf receiver = (receive receiver `yields` Just 'a') >> (receive receiver `throws` PeLost 2)

twoReaders :: Receiver Char -> IO ()
twoReaders receiver = do
  threads <- newEmptyMVar
  let reader = myThreadId >>= putMVar threads >> (receive receiver `throws` PeLost 2)
      awaitBlocked thread = threadStatus thread >>= \status -> unless (status == ThreadBlocked BlockedOnSTM) (yield >> awaitBlocked thread)
  void (concurrently [reader, reader, replicateM 2 (takeMVar threads) >>= mapM_ awaitBlocked >> void (tick "readers")])

orphan :: IO ()
orphan = (tick "orphan" >> hang) `onException` tick "orphan-cancelled"

-- | Loses PE 3 for good.
withNoRestarts :: [Case]
withNoRestarts =
  [ ( "another worker stands in for a PE that is gone",
      do
        negated <- mapDistributed (static negate) =<< distribute numbers
        loaded <- loadDistributed (repeatable (static (pure <$> thisPe)))
        kill 3
        (collect =<< mapDistributed (static negate) negated) `yields` numbers
        (collect =<< distribute numbers) `yields` numbers
        collect loaded `throws` PeLost 3
        sortDistributed negated `throws` PeLost 3
    ),
    ( "spawn and pipeline pass over it, and spawnAt throws",
      do
        (sort <$> replicateM 3 (await =<< spawnIO (static thisPe))) `yields` [1, 2, 4]
        pipeline (replicate 4 (static (map (+ 1)))) numbers `yields` map (+ 4) numbers
        onPe 3 (static thisPe) `throws` PeLost 3
    )
  ]
