{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TupleSections #-}
{-# LANGUAGE TypeApplications #-}

-- | A team, and the two kinds of step that its members take together.
module MPSystem.Step (Team, self, members, onEveryPe, combineAll, exchange) where

import Control.Concurrent.Async (concurrently)
import Control.Concurrent.STM
import Control.Exception (evaluate, throwIO)
import Control.Monad (foldM, forM, forM_, unless, when)
import Data.Bits ((.&.))
import qualified Data.ByteString.Lazy as Lazy
import Data.IORef (IORef, atomicModifyIORef', newIORef, writeIORef)
import Data.IntMap.Strict (IntMap, (!))
import qualified Data.IntMap.Strict as IntMap
import Data.List (sortOn)
import Data.Proxy (Proxy (..))
import Data.Typeable (Typeable, typeRep)
import MPSystem.Backend (JobError (..), Pe)
import MPSystem.Closure
import MPSystem.CommThread (awaitCollection)
import MPSystem.Flow
import MPSystem.Group
import MPSystem.Node
import MPSystem.Port
import MPSystem.Sendable

-- | The processes of one 'onEveryPe'. All must take the same steps in the same order, one at a
-- time; if they do not, the step throws.
data Team = Team
  { self :: Pe,
    ports :: IntMap (Port (Pe, Either Part Note)),
    -- | By sender. None can send a second before its first is taken.
    inbox :: TVar (IntMap Part),
    flows :: IntMap Flow,
    -- | Whether a step has begun and not finished. After one that throws, the PEs are out of step.
    inStep :: IORef Bool
  }

-- | What the sender is doing, and its value.
type Part = (String, Lazy.ByteString)

members :: Team -> [Pe]
members = IntMap.keys . ports

-- | Runs the action on every PE, and gives the results in the order of the PEs. If one throws, the
-- others are cancelled.
onEveryPe :: forall a. Sendable a => Closure (Team -> IO a) -> IO [a]
onEveryPe action = runGroup (const (namedAfter action (static member `apply` codec @a `apply` action)))

member :: Codec a -> (Team -> IO a) -> Rendezvous -> IO a
member Codec action rendezvous = do
  pe <- thisPe
  parts <- newTVarIO mempty
  ends <- sequence . IntMap.fromList . map (,newFlow) =<< allPes
  let takeIn (from, message) = either (modifyTVar' parts . IntMap.insert from) (takeNote (ends ! from)) message
  joinGroup rendezvous (atomically . takeIn) $ \everyone -> do
    team <- Team pe everyone parts ends <$> newIORef False
    result <- (pure $!!) =<< action team
    result <$ combineAll "the end of its action" team const ()

tell :: Team -> Pe -> Either Part Note -> IO ()
tell team pe message = post (ports team ! pe) (self team, message)

asStep :: String -> Team -> IO a -> IO a
asStep name team action = do
  unfinished <- atomicModifyIORef' (inStep team) (True,)
  when unfinished (throwIO (JobError (name ++ " cannot go on, as an earlier step of this team has not finished")))
  action <* writeIORef (inStep team) False

-- | Before this PE computes, which would keep what it has posted from those that wait for it.
letLeave :: IO ()
letLeave = awaitCollection . nodeOutbox =<< theNode

withType :: Typeable a => String -> Proxy a -> String
withType name proxy = name ++ " (" ++ show (typeRep proxy) ++ ")"

-- | A step that combines the PEs' values in their order.
combineAll :: forall a. Sendable a => String -> Team -> (a -> a -> a) -> a -> IO a
combineAll name team combine = asStep name team . throughTree (name `withType` Proxy @a) team combine

-- | A step that sends each value straight to its PE, and gives those that the listed PEs send here.
exchange :: forall a. Sendable a => String -> Team -> [(Pe, a)] -> [Pe] -> IO [a]
exchange name team outgoing senders = asStep name team $ do
  -- Computing comes first, as far as it can, since a PE that computes is slow to take pieces.
  own <- pure $!! filter ((== self team) . fst) outgoing
  forM_ outgoing (evaluate . snd)
  throughTree (name `withType` Proxy @a) team const ()
  (_, others) <-
    concurrently
      (forM_ (inTurn (distance (self team) . fst) outgoing) (uncurry (withEnd sendValue)))
      (forM (inTurn (`distance` self team) senders) (\pe -> (pe,) <$> withEnd receiveValue pe))
  map snd (sortOn fst (own ++ others)) <$ letLeave
  where
    withEnd :: (Flow -> (Note -> IO ()) -> b) -> Pe -> b
    withEnd use pe = use (flows team ! pe) (tell team pe . Right)
    -- All go by the same distance at about the same time, so each sender finds its receiver reading.
    inTurn :: (b -> Int) -> [b] -> [b]
    inTurn far = dropWhile ((== 0) . far) . sortOn far
    distance from to = (to - from) `mod` size
    size = IntMap.size (ports team)

-- | Up a binomial tree and down again. Every step goes this way, so a parent sees any disagreement.
throughTree :: Sendable a => String -> Team -> (a -> a -> a) -> a -> IO a
throughTree step team combine own = do
  subtotal <- foldM (\total child -> evaluate . combine total . decodeValue =<< hear child) own children
  total <- if rank == 0 then pure (encodeValue subtotal) else say parent (encodeValue subtotal) >> hear parent
  forM_ (reverse children) (`say` total)
  letLeave
  evaluate (decodeValue total)
  where
    rank = self team - 1
    reach = if rank == 0 then maxBound else rank .&. negate rank
    parent = self team - reach
    children = takeWhile (`IntMap.member` ports team) (map (self team +) (takeWhile (< reach) (iterate (* 2) 1)))

    say pe bytes = tell team pe (Left (step, bytes))
    hear pe = do
      (theirs, bytes) <- awaitJob $
        stateTVar (inbox team) (IntMap.updateLookupWithKey (\_ _ -> Nothing) pe) >>= maybe retry pure
      unless (theirs == step) . throwIO . JobError $
        "this PE is at " ++ step ++ ", but PE " ++ show pe ++ " is at " ++ theirs
      pure bytes
