{-# LANGUAGE LambdaCase #-}
{-# LANGUAGE StaticPointers #-}

-- | The work pool of a job that survives its workers. The caller keeps each task until its result has
-- come, so it knows what a lost worker had, and counts each result once.
module MPSystem.Supervisor (Batch, oneByOne, supervise, superviseAll) where

import Control.Applicative ((<|>))
import Control.Concurrent.Async (concurrently)
import Control.Concurrent.STM
import Control.Exception
import Control.Monad (foldM, forM_, guard, (<=<))
import qualified Data.IntMap.Strict as IntMap
import GHC.Exts (Any)
import MPSystem.Backend
import MPSystem.Closure
import MPSystem.Crew
import MPSystem.Loss
import MPSystem.Node
import MPSystem.Port (onLoss)
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Roster
import MPSystem.Sendable
import MPSystem.Thread (inOrder)
import Unsafe.Coerce (unsafeCoerce)

-- | Tasks that travel together, each with its index. If one throws, all have failed.
type Batch a = [(Int, a)]

oneByOne :: [a] -> [Batch a]
oneByOne tasks = [[task] | task <- zip [0 ..] tasks]

data Pool a b = Pool
  { fresh :: TBQueue (Batch a),
    lost :: TQueue (Deaths, Batch a),
    outcomes :: TBQueue (Batch (Either SomeException b))
  }

-- | The results in the order of their indices, or the first failure.
superviseAll :: (Sendable a, Sendable b) => Closure (a -> IO b) -> [Batch a] -> IO [b]
superviseAll action = fmap IntMap.elems . supervise 0 action keep mempty
  where
    keep results index = either throwIO (\result -> pure (IntMap.insert index result results))

-- | Folds over the outcomes as they come. A lost task that is not 'repeatable' is run again only as
-- often as the first argument says.
supervise ::
  (Sendable a, Sendable b) =>
  Int ->
  Closure (a -> IO b) ->
  (s -> Int -> Either SomeException b -> IO s) ->
  s ->
  [Batch a] ->
  IO s
supervise reruns action step initial batches = do
  room <- fromIntegral . (2 *) <$> peCount
  pool <- Pool <$> newTBQueueIO room <*> newTQueueIO <*> newTBQueueIO room
  unfinished <- newTVarIO (0 :: Int)
  isFed <- newTVarIO False
  let feed = do
        forM_ batches $ \batch -> do
          count <- evaluate (length batch)
          atomically (modifyTVar' unfinished (+ count) >> writeTBQueue (fresh pool) batch)
        atomically (writeTVar isFed True)
      next = readTBQueue (outcomes pool) >>= \batch -> Just batch <$ modifyTVar' unfinished (subtract (length batch))
      end = Nothing <$ (check =<< readTVar isFed) <* (check . (== 0) =<< readTVar unfinished)
      gather state = atomically (next <|> end) >>= maybe (pure state) (gather <=< foldM strictStep state)
      strictStep state (index, outcome) = evaluate =<< step state index outcome
  withCrew (shift pool reruns action) (snd <$> concurrently feed (gather initial))

-- | Gives the life one batch at a time, until it is lost.
shift :: (Sendable a, Sendable b) => Pool a b -> Int -> Closure (a -> IO b) -> Life -> IO ()
shift pool reruns action life = theNode >>= \node -> withLent life action $ \lent ->
  let next = do
        check =<< takesTasks node life
        readTQueue (lost pool) <|> (,) [] <$> readTBQueue (fresh pool)
      end = check . (`hasEnded` life) =<< readTVar (nodeRoster node)
      loop = atomically (Just <$> next <|> Nothing <$ end) >>= maybe (pure ()) (\work -> uncurry attempt work >> loop)

      attempt deaths batch
        | mayRunIn life deaths =
          booking life deaths (tryIn life (namedAfter action (static runBatch <@> lent <@> map snd batch))) >>= \case
            Right (Right results) -> report (zip (map fst batch) (map Right results))
            Right (Left failure) -> report ((Left failure <$) <$> batch)
            Left Nothing -> atomically (writeTQueue (lost pool) (deaths, batch))
            Left (Just status) -> judge (deaths ++ [status]) batch
        | otherwise = giveUp deaths batch
   in loop
  where
    report = atomically . writeTBQueue (outcomes pool)
    -- Of several that were lost together, any may have been the cause.
    giveUp deaths batch =
      report [(index, Left (toException (TaskLost (nameOf action) (index <$ guard (length batch == 1)) deaths))) | (index, _) <- batch]
    judge deaths batch
      | isGuilty deaths || (not (isRepeatable action) && length deaths > reruns) = giveUp deaths batch
      -- One by one from here, to find out whether one of them is the cause.
      | otherwise = forM_ batch (\task -> atomically (writeTQueue (lost pool) (deaths, [task])))

-- | A pool's action on a worker. Its arguments may be large, so it goes there only once.
newtype Lent = Lent Any

withLent :: (Sendable a, Sendable b) => Life -> Closure (a -> IO b) -> (Ref -> IO r) -> IO r
withLent life action use = do
  names <- (,) <$> freshRef <*> freshRef
  bracket_ (askIn life (static install <@> names `apply` action)) (askIn life (static forget <@> names)) (use (fst names))

install :: (Ref, Ref) -> (a -> IO b) -> IO ()
install (name, watch) action = setRef name (Lent (unsafeCoerce action)) >> onLoss watch (lifeOf name) (freeRef name)

forget :: (Ref, Ref) -> IO ()
forget (name, watch) = freeRef name >> freeRef watch

runBatch :: Ref -> [a] -> IO [b]
runBatch name inputs = lookupRef name >>= \case
  Nothing -> throwIO (JobError "this task's pool has ended")
  Just (Lent action) -> inOrder (unsafeCoerce action) inputs
