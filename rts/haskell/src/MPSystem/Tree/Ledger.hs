-- | The keeper's record of a tree of tasks: those that workers have reported and that have not ended,
-- and the results of their children. A task that is run again finds its children here, so only its
-- own code is repeated.
module MPSystem.Tree.Ledger (Ledger, newLedger, verdict, tasksBegun, isBusy, Assignment (..), assign, hear, lose, condemn) where

import Control.Applicative ((<|>))
import Control.Monad (guard)
import Data.ByteString.Lazy (ByteString)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import qualified Data.List as List
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Maybe (isJust)
import MPSystem.Backend (Life)
import MPSystem.Closure (nameOf)
import MPSystem.Loss
import MPSystem.Ref (Ref)
import MPSystem.Tree.Protocol

data Ledger = Ledger
  { entries :: !(Map Ref Entry),
    -- | Newest first, so that the tree is searched in depth and few tasks are open at once.
    unstarted :: ![Ref],
    -- | The waiting tasks that can go on, by the life that holds them.
    resumable :: !(Map Life [Ref]),
    busy :: !(Map Life Ref),
    -- | How many more new tasks will inherit a suspicion from their parents.
    suspicion :: !Int,
    tasksBegun :: !Int,
    verdict :: !(Maybe (Either TaskLost ByteString))
  }

data Entry = Entry
  { parent :: !(Maybe (Ref, Int)),
    task :: !Packed,
    holder :: !(Maybe Life),
    deaths :: !Deaths,
    children :: !(IntMap Offspring),
    -- | The children's results that its holder has not been given.
    mail :: !(IntMap ByteString),
    awaited :: !(Maybe Int)
  }

data Offspring = Open !Ref | Closed !Packed !ByteString

newEntry :: Maybe (Ref, Int) -> Packed -> Maybe Life -> Deaths -> Entry
newEntry above its life suspected = Entry above its life suspected mempty mempty Nothing

newLedger :: Ref -> Packed -> Ledger
newLedger name root = Ledger (Map.singleton name (newEntry Nothing root Nothing [])) [name] mempty mempty 0 0 Nothing

isBusy :: Life -> Ledger -> Bool
isBusy life = Map.member life . busy

change :: Ref -> (Entry -> Entry) -> Ledger -> Ledger
change name how ledger = ledger {entries = Map.adjust how name (entries ledger)}

-- | A name that has gone was an orphan's.
withEntry :: Ref -> (Entry -> Ledger -> Ledger) -> Ledger -> Ledger
withEntry name use ledger = maybe ledger (`use` ledger) (Map.lookup name (entries ledger))

data Assignment = Assignment
  { order :: Order,
    -- | Whether the worker may run children itself for a while, without reporting each.
    mayKeepChildren :: Bool,
    deathsSoFar :: Deaths
  }

-- | @assign wanted mayStart life@, where @wanted@ unstarted tasks are enough to keep all workers busy.
assign :: Int -> Bool -> Life -> Ledger -> Maybe (Assignment, Ledger)
assign wanted mayStart life ledger = resume <|> (guard mayStart >> start)
  where
    firstOf names = case dropWhile (`Map.notMember` entries ledger) names of
      name : rest -> Just (name, entries ledger Map.! name, rest)
      [] -> Nothing
    resume = do
      (name, entry, rest) <- firstOf (Map.findWithDefault [] life (resumable ledger))
      pure (give name entry (Resume name (mail entry)) ledger {resumable = Map.insert life rest (resumable ledger)})
    start = do
      (name, entry, rest) <- firstOf (unstarted ledger)
      pure (give name entry (Start name (task entry)) ledger {unstarted = rest})
    -- A task that has been lost reports every child: that may be here already, or be the cause.
    give name entry what after =
      ( Assignment what (null (deaths entry) && not (null (drop wanted (unstarted after)))) (deaths entry),
        change name (\now -> now {holder = Just life, mail = mempty}) after {busy = Map.insert life name (busy after)}
      )

hear :: Life -> Report -> Ledger -> Ledger
hear life (Spawned above number child stage) = withEntry above $ \entry ledger ->
  case IntMap.lookup number (children entry) of
    Just (Closed its result) | its == child -> deliver above number its result ledger
    Just (Open name) | fmap task (Map.lookup name (entries ledger)) == Just child -> ledger
    -- What a task spawns may depend on IO, such as the best value so far.
    other -> enter life (above, number) (deaths entry) child stage (change above forgetResult (maybe id dropOffspring other ledger))
  where
    forgetResult entry = entry {mail = IntMap.delete number (mail entry)}
hear _ (Finished name result) = withEntry name $ \entry ledger -> case parent entry of
  Nothing -> ledger {verdict = Just (Right result)}
  Just (above, number) -> deliver above number (task entry) result (dropOffspring (Open name) ledger)
hear _ (Waiting name number) = wake name . change name (\entry -> entry {awaited = Just number})
hear life (Idle count) = \ledger -> ledger {busy = Map.delete life (busy ledger), tasksBegun = tasksBegun ledger + count}

enter :: Life -> (Ref, Int) -> Deaths -> Packed -> Stage -> Ledger -> Ledger
enter life place@(above, number) parentsDeaths child stage ledger = case stage of
  Over result -> record (Closed child result) ledger
  Running name -> open name (Just life) [] ledger
  Unstarted name
    | null parentsDeaths || suspicion ledger <= 0 -> open name Nothing [] (queue name ledger)
    | otherwise -> open name Nothing (take 1 parentsDeaths) (queue name ledger {suspicion = suspicion ledger - 1})
  where
    record offspring = change above (\entry -> entry {children = IntMap.insert number offspring (children entry)})
    open name its suspected now = record (Open name) now {entries = Map.insert name (newEntry (Just place) child its suspected) (entries now)}

queue :: Ref -> Ledger -> Ledger
queue name ledger = ledger {unstarted = name : unstarted ledger}

deliver :: Ref -> Int -> Packed -> ByteString -> Ledger -> Ledger
deliver name number child result = wake name . change name keep
  where
    keep entry = entry {children = IntMap.insert number (Closed child result) (children entry), mail = IntMap.insert number result (mail entry)}

wake :: Ref -> Ledger -> Ledger
wake name = withEntry name $ \entry ledger -> case (holder entry, awaited entry) of
  (Just life, Just number)
    | IntMap.member number (mail entry) ->
      change name (\now -> now {awaited = Nothing}) ledger {resumable = Map.insertWith (++) life [name] (resumable ledger)}
  _ -> ledger

dropOffspring :: Offspring -> Ledger -> Ledger
dropOffspring (Closed _ _) = id
dropOffspring (Open name) = withEntry name $ \entry ledger ->
  IntMap.foldl' (flip dropOffspring) ledger {entries = Map.delete name (entries ledger)} (children entry)

-- | Queues again all that the life held. The cause may have been a child that it had not reported, so
-- those tasks and their next descendants are suspects. Only the one that had the order is blamed twice.
lose :: Life -> Int -> Ledger -> Ledger
lose life status ledger = List.foldl' (flip again) cleared (Map.keys (Map.filter ((== Just life) . holder) (entries ledger)))
  where
    cleared = ledger {resumable = Map.delete life (resumable ledger), busy = Map.delete life (busy ledger), suspicion = suspects}
    again name = withEntry name $ \entry ->
      let now = deaths entry ++ [status | null (deaths entry) || Map.lookup life (busy ledger) == Just name]
       in (if isGuilty now then blame else queue) name . change name (const entry {holder = Nothing, deaths = now, mail = mempty, awaited = Nothing})
    -- About as many as a worker may run without a report.
    suspects = 1024

-- | Fails the whole tree for the task that this life has just been assigned.
condemn :: Life -> Ledger -> Ledger
condemn life ledger = maybe id blame (Map.lookup life (busy ledger)) ledger

blame :: Ref -> Ledger -> Ledger
blame name = withEntry name $ \entry ledger -> case unpack (task entry) of
  Unpacked _ closure
    | isJust (verdict ledger) -> ledger
    | otherwise -> ledger {verdict = Just (Left (TaskLost (nameOf closure) Nothing (deaths entry)))}
