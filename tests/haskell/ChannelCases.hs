{-# LANGUAGE StaticPointers #-}

module ChannelCases (cases) where

import Check
import Control.Concurrent (threadDelay)
import Control.Monad (forM, forM_, replicateM_, (>=>))
import Data.List (sort)
import MPSystem
import System.Timeout (timeout)

cases :: [Case]
cases =
  [ ("both ends of a channel travel, and order is kept", bothEndsTravel),
    ("an end travels through a channel", endThroughChannel),
    ("many senders and receivers lose and repeat nothing", manyToMany),
    ("a full channel holds its sender back", onPe 2 (static fullChannel)),
    ("a closed channel gives what it holds and takes no more", closed),
    ("a receive that times out loses nothing", interrupted),
    ("a send that times out does not go in later", interruptedSend),
    ("receives that time out leave nothing behind", idleChannel),
    ("a waiting thread takes over from one that times out", takeOver)
  ]

drain :: Receiver Int -> IO [Int]
drain receiver = receive receiver >>= maybe (pure []) (\value -> (value :) <$> drain receiver)

fill :: [Int] -> Sender Int -> IO ()
fill values sender = mapM_ (send sender) values >> close sender

bothEndsTravel :: IO ()
bothEndsTravel = do
  (sender, receiver) <- newChannel 3
  concurrently [[] <$ onPe 2 (static fill <@> [1 .. 100] <@> sender), onPe 3 (static drain <@> receiver)]
    `yields` [[], [1 .. 100]]

endThroughChannel :: IO ()
endThroughChannel = do
  (requests, server) <- onPe 2 (static (newChannel 1))
  (replies, answers) <- newChannel 5
  send requests replies
  onPe 3 (static (receive >=> mapM_ (fill [7, 8])) <@> server)
  drain answers `yields` [7, 8]

manyToMany :: IO ()
manyToMany = do
  (sender, receiver) <- newChannel 2
  readers <- forM [1 .. 3 :: Int] $ \_ -> spawnIO (static drain <@> receiver)
  writers <- forM [0 .. 3] $ \w -> spawnIO (static (mapM_ . send) <@> sender <@> [w * 50 + 1 .. w * 50 + 50])
  mapM_ await writers
  close sender
  sort . concat <$> mapM await readers `yields` [1 .. 200]

fullChannel :: IO ()
fullChannel = do
  (sender, receiver) <- newChannel 2
  writer <- spawnIO (static fill <@> [1, 2, 3] <@> sender)
  timeout 30000 (await writer) `yields` Nothing
  drain receiver `yields` [1, 2, 3]
  await writer

closed :: IO ()
closed = do
  newChannel 0 `failsWith` "at least 1"
  (sender, receiver) <- onPe 2 (static (newChannel 4))
  fill [1, 2] sender
  forM_ [[1, 2], []] $ \left -> do
    send sender 3 `failsWith` "closed channel"
    drain receiver `yields` left
  close sender

-- | The limits sweep from shorter than a round trip to longer, so they strike at every stage.
interrupted :: IO ()
interrupted = do
  (sender, receiver) <- onPe 2 (static (newChannel 100))
  fill [1 .. 100] sender
  let go [] = pure []
      go (limit : limits) = receiveWithin limit receiver >>= next
        where
          next Nothing = go limits
          next (Just value) = maybe (pure []) (\v -> (v :) <$> go limits) value
  go (cycle [1, 3, 10, 30, 100, 1000]) `yields` [1 .. 100]

interruptedSend :: IO ()
interruptedSend = do
  (sender, receiver) <- onPe 2 (static (newChannel 1))
  send sender 'a'
  timeout 20000 (send sender 'b') `yields` Nothing
  receive receiver `yields` Just 'a'
  receiveWithin 50000 receiver `yields` Nothing
  close sender

idleChannel :: IO ()
idleChannel = do
  (sender, receiver) <- onPe 2 (static (newChannel 1))
  before <- liveBytesOfBoth
  replicateM_ 150 (receiveWithin 1000 receiver `yields` Nothing)
  after <- liveBytesOfBoth
  filter (> 100000) [after - before] === []
  fill [1] sender
  drain receiver `yields` [1]

takeOver :: IO ()
takeOver = do
  (sender, receiver) <- onPe 2 (static (newChannel 1))
  let brief = maybe [] (maybe [] pure) <$> receiveWithin 2000 receiver
  concat <$> concurrently [brief, drain receiver, [] <$ (threadDelay 10000 >> fill [1] sender)]
    `yields` [1]
