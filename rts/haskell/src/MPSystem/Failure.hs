{-# LANGUAGE AllowAmbiguousTypes #-}
{-# LANGUAGE FlexibleContexts #-}
{-# LANGUAGE GADTs #-}
{-# LANGUAGE RankNTypes #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}
{-# LANGUAGE UndecidableInstances #-}

-- | What becomes of an exception that escapes from a process.
--
-- Handlers for its own type and for 'RemoteException' must both catch it. The first look at nothing
-- but the type, so that stays as it is. Where it began is kept in its 'Exception' dictionary instead,
-- which 'RemoteException' knows how to ask.
module MPSystem.Failure (RemoteException (..), travelling, Failure (..), describe, reportingTo) where

import Control.Applicative ((<|>))
import Control.DeepSeq (force)
import Control.Exception
import Data.Binary (Binary (..), encode)
import Data.Either (fromRight)
import Data.IORef (IORef, newIORef, readIORef, writeIORef)
import Data.Maybe (isJust)
import Data.Proxy (Proxy (..))
import Data.Typeable (cast)
import MPSystem.Backend (Pe)
import MPSystem.Closure
import MPSystem.Constraint
import MPSystem.Node (thisPe)
import MPSystem.Sendable
import System.Exit (ExitCode)
import System.IO.Unsafe (unsafePerformIO)
import Type.Reflection (TypeRep, Typeable, typeOf, withTypeable)
import Unsafe.Coerce (unsafeCoerce)

-- | Matches any exception that escaped from a process or a stream's producer. However many callers
-- pass it on, it names the PE where it began.
--
-- On that PE the exception still matches its own type too. So it does on others, if it is
-- 'MPSystem.Tasks.travelling'.
data RemoteException = RemoteException {remotePe :: Pe, remoteMessage :: String}
  deriving (Eq)

instance Show RemoteException where
  show (RemoteException pe message) = "PE " ++ show pe ++ ": " ++ message

instance Exception RemoteException where
  fromException exception@(SomeException inner) = cast inner <|> (origin =<< noteOn exception)

instance Binary RemoteException where
  put (RemoteException pe message) = put pe <> put message
  get = RemoteException <$> get <*> get

instance Encodable RemoteException

instance Sendable RemoteException where codec = static Codec

-- | Lets an exception keep its type from one PE to another:
--
-- > instance Exception Diverged where toException = travelling (static Dict)
travelling :: (Exception e, Sendable e) => Closure (Dict (Exception e)) -> e -> SomeException
travelling its exception = Note Nothing (Just again) `on` SomeException exception
  where
    again = static (\Dict -> SomeException) `apply` its <@> exception

-- | One that has escaped. Between PEs it becomes a plain 'RemoteException', unless it is 'travelling'.
newtype Failure = Failure SomeException

instance Binary Failure where
  put (Failure exception) = put (fromException @RemoteException exception, recipe =<< noteOn exception)
  get = arrived <$> get
    where
      arrived (remote, Just again) = Failure (Note remote (Just again) `on` unclosure again)
      arrived (remote, Nothing) = Failure (maybe (error "a failure has an origin") toException remote)

describe :: SomeException -> IO Failure
describe exception
  | isJust (fromException @RemoteException exception) = pure (Failure exception)
  | otherwise = do
    pe <- thisPe
    remote <- RemoteException pe . fromRight "an exception whose message throws too" <$> attempt (displayException exception)
    let again = recipe =<< noteOn exception
    whole <- attempt (encode again)
    pure . Failure $
      -- Whoever awaits it would take it for an interruption of their own.
      if isJust (fromException @SomeAsyncException exception) && fromException exception `notElem` map Just [StackOverflow, HeapOverflow]
        then toException remote
        else Note (Just remote) (either (const Nothing) (const again) whole) `on` exception
  where
    attempt value = try @SomeException (evaluate (force value))

-- | Hands the action's failure to @report@. An exit is not a failure, and goes on to end the job.
reportingTo :: (Failure -> IO ()) -> IO () -> IO ()
reportingTo report = handle $ \exception -> case fromException exception of
  Just (exit :: ExitCode) -> throwIO exit
  Nothing -> describe exception >>= report

data Note = Note {origin :: Maybe RemoteException, recipe :: Maybe (Closure SomeException)}

-- | An exception that only a dictionary with a note answers.
newtype Question = Question (IORef (Maybe Note))

instance Show Question where show _ = "a question"

instance Exception Question

noteOn :: SomeException -> Maybe Note
noteOn (SomeException (_ :: e)) = unsafePerformIO $ do
  answer <- newIORef Nothing
  evaluate (fromException @e (SomeException (Question answer))) >> readIORef answer

-- | It has the representation of @e@, and is given its 'Typeable' instance.
newtype Noted s e = Noted e

-- | A class of one method is that method at run time, so 'on' can make an instance from a value.
class Knows s where
  known :: Proxy s -> (Note, SomeException)

newtype Given r = Given (forall s. Knows s => Proxy s -> r)

instance Knows s => Show (Noted s e) where
  showsPrec precedence _ = let (note, plain) = known (Proxy @s) in maybe (showsPrec precedence plain) shows (origin note)

instance (Knows s, Typeable (Noted s e)) => Exception (Noted s e) where
  displayException _ = case known (Proxy @s) of
    (note, SomeException plain) -> maybe (displayException plain) show (origin note)
  fromException (SomeException question) = unsafePerformIO $
    Nothing <$ mapM_ (\(Question answer) -> writeIORef answer (Just (fst (known (Proxy @s))))) (cast question)

on :: Note -> SomeException -> SomeException
on note plain@(SomeException inner) = unsafeCoerce (Given (noted (typeOf inner) inner)) (const (note, plain)) Proxy
{-# NOINLINE on #-}

noted :: forall e s. Knows s => TypeRep e -> e -> Proxy s -> SomeException
noted its inner _ = withTypeable (unsafeCoerce its :: TypeRep (Noted s e)) (SomeException (Noted @s inner))
