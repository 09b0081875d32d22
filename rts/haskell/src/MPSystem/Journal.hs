{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE TypeApplications #-}

-- | The file in which a work pool records finished tasks: whose it is, and how it is kept safe.
module MPSystem.Journal (Journal (..), JournalError (..), withJournal, readJournal) where

import Control.Concurrent (newEmptyMVar, takeMVar, threadDelay, tryPutMVar)
import Control.Concurrent.Async (poll, withAsync)
import Control.Exception
import Control.Monad (forM_, forever, join, unless, void, when)
import Data.Binary (decode, encode)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Lazy as Lazy
import Data.Char (toLower)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.List (intercalate, (\\))
import qualified Data.Map.Strict as Map
import Data.Maybe (catMaybes)
import Data.Proxy (Proxy (..))
import qualified Data.Vector as Vector
import Data.Void (absurd)
import Data.Word (Word32)
import MPSystem.Closure (Argument (..), Closure, arguments, code)
import MPSystem.File
import MPSystem.Journal.Format
import qualified MPSystem.Journal.Format1 as Format1
import MPSystem.Program
import MPSystem.Sendable
import System.Environment (lookupEnv)
import System.Posix (deviceID, fileID, fileMode, getFdStatus, getFileStatus, rename, setFdMode, setFdSize)

-- | A job is known by this name, the arguments of its closure, and the types of its tasks and
-- results. Its list of tasks may change between runs.
data Journal = Journal {journalPath :: FilePath, journalName :: String}

-- | The path, and why the file was refused. It has not been changed.
data JournalError = JournalError FilePath String

instance Show JournalError where
  show (JournalError path cause) = path ++ ": " ++ cause

instance Exception JournalError

refuse :: FilePath -> String -> IO a
refuse path = throwIO . JournalError path

data Found = NoResults | OfFormat1 | OfFormat2 Contents

-- | A file that is empty, or whose first write was torn, has no results.
recognise :: FilePath -> ByteString -> IO Found
recognise path file
  | file `Bytes.isPrefixOf` magic = pure NoResults
  | not (magic `Bytes.isPrefixOf` file) = refuse path "this file is not a journal"
  | Bytes.length file < 32 = pure NoResults
  | format > 2 = refuse path ("this journal has format " ++ show format ++ ", and needs a later release")
  | format == 1 = pure (if Bytes.length file < Format1.headerSize then NoResults else OfFormat1)
  | otherwise = maybe (refuse path "this journal's header is damaged") (pure . OfFormat2) (parse file)
  where
    format = decode (Lazy.fromStrict (Bytes.drop (Bytes.length magic) file)) :: Word32

-- | Those of the tasks that the journal has results for, with the results. It changes nothing, so it
-- may be called while a run is writing, from any program that has the same types, and outside a job.
readJournal :: forall a b. (Sendable a, Sendable b) => FilePath -> [a] -> IO [(a, b)]
readJournal path tasks = do
  file <- readWhole path
  found <- recognise path file
  results <- case found of
    NoResults -> pure mempty
    OfFormat1 -> either (refuse path) pure (Format1.results tasks file)
    OfFormat2 contents -> do
      checkTypes path (recordedJob contents) (typeOf (Proxy @a)) (typeOf (Proxy @b))
      resultsFor path (keysOf tasks) contents
  pure [(task, result) | (index, task) <- zip [0 ..] tasks, Just result <- [IntMap.lookup index results]]

-- | Gives the action the results that are recorded, by their tasks' places in the list, and a way to
-- record another from its bytes.
withJournal ::
  forall a b r.
  (Sendable a, Sendable b) =>
  Journal ->
  Closure (a -> IO b) ->
  [a] ->
  (IntMap b -> (Int -> Lazy.ByteString -> IO ()) -> IO r) ->
  IO r
withJournal (Journal path name) action tasks use = do
  refuseHandle path "results" (withHandle (Proxy @b))
  refuseHandle path "tasks" (withHandle (Proxy @a))
  mapM_ (refuseHandle path "arguments" . typeWithHandle) given
  open
  where
    given = arguments action
    program = digest [Lazy.fromStrict programHash, encode (code action)]
    job = Job name (digest (map inFormat2 given)) (typeOf (Proxy @a)) (typeOf (Proxy @b))
    front = header job
    keys = Vector.fromList (keysOf tasks)
    programRecord = record front programKey program

    -- A step that has changed the file, or found it replaced, leaves the rest to the next.
    open = withAppending path step >>= maybe open pure
    step file = do
      lock <- tryLock file
      when (lock == HeldByAnother) (refuse path "this journal is in use by another run")
      current <- isAt path file
      bytes <- readRest file
      let beginning = Bytes.take (Bytes.length front) bytes
          torn = Bytes.length bytes <= Bytes.length front && beginning /= front && fst (Bytes.spanEnd (== 0) bytes) `Bytes.isPrefixOf` front
      found <- if torn then pure NoResults else recognise path bytes
      case found of
        _ | not current -> pure Nothing
        NoResults -> Nothing <$ (setFdSize file 0 >> append file front >> synchronise file >> synchroniseName file)
        OfFormat1 -> Nothing <$ migrate file bytes
        OfFormat2 contents -> Just <$> resume file (lock == Held && end contents < Bytes.length bytes) contents

    migrate file bytes = do
      ours <- either (refuse path) pure (Format1.isOfJob name given tasks bytes)
      unless ours (refuse path "this is the journal of another job")
      results <- either (refuse path) pure (Format1.results @b tasks bytes)
      let converted (index, result) = record front (keys Vector.! index) (Lazy.toStrict (encodeValue result))
      replace file (front : programRecord : map converted (IntMap.toList results))
      complain $
        path ++ ": converted from format 1, which did not record the program or the type of the results. "
          ++ ("Its " ++ show (IntMap.size results) ++ " results are taken to hold")

    -- Without a lock, what looks like a torn record may be another run's write.
    resume file cutsTail contents = do
      checkJob path job (recordedJob contents)
      results <- resultsFor path (Vector.toList keys) contents
      sameProgram <- checkProgram path program contents
      when (damaged contents > 0) . complain $
        path ++ ": " ++ show (damaged contents) ++ " bytes are damaged; any results in them are worked out again"
      when cutsTail (setFdSize file (fromIntegral (end contents)))
      unless sameProgram (append file programRecord)
      keepingSafe file $ \write -> use results (\index -> write . record front (keys Vector.! index) . Lazy.toStrict)

-- | A later run can neither follow one, nor tell whether it leads to the same data.
refuseHandle :: FilePath -> String -> Maybe String -> IO ()
refuseHandle path what = mapM_ $ \name ->
  refuse path $
    what ++ " of type " ++ name ++ " hold a handle or a closure, which means nothing to a later run. "
      ++ "Use the value itself, or give the closure `shared handle` or another closure with `apply`"

checkJob :: FilePath -> Job -> Job -> IO ()
checkJob path own recorded = do
  when (jobName recorded /= jobName own) . refuse path $
    "this is the journal of another job, named " ++ show (jobName recorded)
  checkTypes path recorded (taskType own) (resultType own)
  when (hashOfArguments recorded /= hashOfArguments own) . refuse path $
    "this is the journal of another job: its closure had other arguments"

checkTypes :: FilePath -> Job -> Type -> Type -> IO ()
checkTypes path recorded task result =
  forM_ [("results", resultType recorded, result), ("tasks", taskType recorded, task)] $ \(what, its, own) ->
    when (its /= own) . refuse path $
      "this journal's " ++ what ++ " are of type " ++ describe its own ++ ", but this program's are of type " ++ describe own its
  where
    describe its other
      | typeName its /= typeName other = typeName its
      | otherwise = typeName its ++ " (where " ++ intercalate "; " (typeParts its \\ typeParts other) ++ ")"

-- | Says whether the journal names this program already. In GHCi, the code may change unseen.
checkProgram :: FilePath -> ByteString -> Contents -> IO Bool
checkProgram path program contents = do
  interactive <- inGhci
  trusted <- maybe False ((`elem` ["1", "on", "yes", "true"]) . map toLower . concat . words) <$> lookupEnv variable
  let same = Map.lookup programKey (records contents) == Just program
      count = Map.size (Map.delete programKey (records contents))
  unless ((same && not interactive) || count == 0 || trusted) . refuse path $
    (if interactive then "in GHCi the code may have changed" else "the program, or the function that it gives the pool, has changed")
      ++ (" since this journal's " ++ show count ++ " results were recorded. If they still hold, run once with ")
      ++ (variable ++ "=1. If not, remove the journal")
  pure same
  where
    variable = "MPSYSTEM_TRUST_JOURNAL"

resultsFor :: Sendable b => FilePath -> [Key] -> Contents -> IO (IntMap b)
resultsFor path keys contents = IntMap.fromDistinctAscList . catMaybes <$> mapM result (zip [0 ..] keys)
  where
    result (index, key) = case decodeWhole getValue <$> Map.lookup key (records contents) of
      Just Nothing -> refuse path "this journal has a result that its type's Binary instance no longer reads"
      found -> pure ((,) index <$> join found)

isAt :: FilePath -> Fd -> IO Bool
isAt path file = (\one other -> identity one == identity other) <$> getFileStatus path <*> getFdStatus file
  where
    identity status = (deviceID status, fileID status)

-- | At every moment, the name leads to all of the old file or all of the new one.
replace :: Fd -> [ByteString] -> IO ()
replace old pieces = do
  path <- nameOfOpen old
  let draft = path ++ ".converting"
  withAppending draft $ \new -> do
    setFdSize new 0
    setFdMode new . fileMode =<< getFdStatus old
    mapM_ (append new) pieces
    synchronise new
    rename draft path
    synchroniseName new

-- | Gives the action a way to append. A write outlasts a kill at once. Only a crash of the host needs
-- the disk, which is slow, so another thread sees to that, at most once a second.
keepingSafe :: Fd -> ((ByteString -> IO ()) -> IO a) -> IO a
keepingSafe file action = do
  written <- newEmptyMVar
  let keepUp = forever (takeMVar written >> synchronise file >> threadDelay 1000000)
      write bytes = append file bytes >> void (tryPutMVar written ())
  withAsync keepUp (\keeper -> action (\bytes -> rethrow keeper >> write bytes)) `finally` synchronise file
  where
    rethrow keeper = poll keeper >>= mapM_ (either throwIO absurd)
