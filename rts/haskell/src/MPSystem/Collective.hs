{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TupleSections #-}
{-# LANGUAGE TypeApplications #-}

-- | Code that runs on every PE at once, and steps that all take together.
--
-- > onEveryPe (static (\team -> thisPe >>= allReduce team (+)))
module MPSystem.Collective (Team, onEveryPe, barrier, broadcast, allReduce) where

import Control.Applicative ((<|>))
import Control.Concurrent.STM
import Control.Exception (evaluate, throwIO)
import Control.Monad (foldM, forM_, unless, when)
import Data.Bits ((.&.))
import qualified Data.ByteString.Lazy as Lazy
import Data.IORef (IORef, atomicModifyIORef', newIORef, writeIORef)
import Data.IntMap.Strict (IntMap, (!))
import qualified Data.IntMap.Strict as IntMap
import Data.Proxy (Proxy (..))
import Data.Typeable (typeRep)
import MPSystem.Backend (JobError (..), Pe)
import MPSystem.Closure
import MPSystem.Group
import MPSystem.Node
import MPSystem.Port
import MPSystem.Sendable

-- | The processes of one 'onEveryPe'. All must take the same steps in the same order, one at a
-- time; if they do not, the step throws.
data Team = Team
  { self :: Pe,
    ports :: IntMap (Port (Pe, Part)),
    -- | By sender. None can send a second before its first is taken.
    inbox :: TVar (IntMap Part),
    -- | Whether a step has begun and not finished. After one that throws, the PEs are out of step.
    inStep :: IORef Bool
  }

-- | What the sender is doing, and its value.
type Part = (String, Lazy.ByteString)

-- | Runs the action on every PE, and gives the results in the order of the PEs. If one throws, the
-- others are cancelled.
onEveryPe :: forall a. Sendable a => Closure (Team -> IO a) -> IO [a]
onEveryPe action = runGroup (const (static member `apply` codec @a `apply` action))

member :: Codec a -> (Team -> IO a) -> Rendezvous -> IO a
member Codec action rendezvous = do
  pe <- thisPe
  parts <- newTVarIO mempty
  joinGroup rendezvous (atomically . modifyTVar' parts . uncurry IntMap.insert) $ \members -> do
    team <- Team pe members parts <$> newIORef False
    result <- (pure $!!) =<< action team
    result <$ combineAll "the end of its action" team const ()

-- | Returns once every PE has called it.
barrier :: Team -> IO ()
barrier team = combineAll "barrier" team const ()

-- | Gives every PE the value of the given one. The others' values are not evaluated.
broadcast :: Sendable a => Team -> Pe -> a -> IO a
broadcast team root value =
  combineAll ("broadcast from PE " ++ show root) team (<|>) (if self team == root then Just value else Nothing)
    >>= maybe (throwIO (JobError ("there is no PE " ++ show root ++ " to broadcast from"))) pure

-- | Combines the PEs' values in their order, so the function need only be associative. Every PE gets
-- the same result.
allReduce :: Sendable a => Team -> (a -> a -> a) -> a -> IO a
allReduce = combineAll "allReduce"

-- | Up a binomial tree and down again. Every step goes this way, so a parent sees any disagreement.
combineAll :: forall a. Sendable a => String -> Team -> (a -> a -> a) -> a -> IO a
combineAll name team combine own = do
  unfinished <- atomicModifyIORef' (inStep team) (True,)
  when unfinished (throwIO (JobError (name ++ " cannot go on, as an earlier step of this team has not finished")))
  subtotal <- foldM (\total child -> evaluate . combine total . decodeValue =<< hear child) own children
  total <- if rank == 0 then pure (encodeValue subtotal) else tell parent (encodeValue subtotal) >> hear parent
  forM_ (reverse children) (`tell` total)
  evaluate (decodeValue total) <* writeIORef (inStep team) False
  where
    step = name ++ " (" ++ show (typeRep (Proxy @a)) ++ ")"
    rank = self team - 1
    reach = if rank == 0 then maxBound else rank .&. negate rank
    parent = self team - reach
    children = takeWhile (`IntMap.member` ports team) (map (self team +) (takeWhile (< reach) (iterate (* 2) 1)))

    tell pe bytes = post (ports team ! pe) (self team, (step, bytes))
    hear pe = do
      (theirs, bytes) <- awaitJob $
        stateTVar (inbox team) (IntMap.updateLookupWithKey (\_ _ -> Nothing) pe) >>= maybe retry pure
      unless (theirs == step) . throwIO . JobError $
        "this PE is at " ++ step ++ ", but PE " ++ show pe ++ " is at " ++ theirs
      pure bytes
