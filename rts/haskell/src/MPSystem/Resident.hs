{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | One name under which every PE keeps a value of its own.
module MPSystem.Resident (Distributed (..), settle, settleTogether, resident, free) where

import Control.Exception (bracketOnError, evaluate, mask_, throwIO)
import Data.Binary (Binary)
import Data.Typeable (Typeable)
import MPSystem.Backend (JobError (..))
import MPSystem.Closure
import MPSystem.Node
import MPSystem.Process
import MPSystem.Ref
import MPSystem.Sendable
import MPSystem.Step

-- | A list of which every PE has a part.
newtype Distributed a = Distributed Ref
  deriving (Binary)

type role Distributed nominal

instance Typeable a => Encodable (Distributed a) where definitions = defineHandle

instance Sendable a => Sendable (Distributed a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | Keeps what each PE's action gives under one new name.
settle :: Sendable a => [Closure (IO a)] -> IO Ref
settle actions = underNewName $ \ref -> do
  pes <- allPes
  runOnEach [(pe, namedAfter action (keeper ref `apply` action)) | (pe, action) <- zip pes actions]

-- | As 'settle', for actions that work as a team.
settleTogether :: Sendable a => Closure (Team -> IO a) -> IO Ref
settleTogether action = underNewName $ \ref ->
  onEveryPe (namedAfter action (static (.) `apply` keeper ref `apply` action))

underNewName :: (Ref -> IO a) -> IO Ref
underNewName fill = bracketOnError freshRef free (\ref -> ref <$ fill ref)

keeper :: forall a. Sendable a => Ref -> Closure (IO a -> IO ())
keeper ref = static keep `apply` codec @a <@> ref

keep :: Codec a -> Ref -> IO a -> IO ()
keep Codec ref action = setRef ref =<< evaluate =<< action

resident :: Sendable a => Ref -> IO a
resident ref = lookupRef ref >>= maybe (throwIO (JobError "this data has been freed")) pure

-- | It gives up if the job is ending.
free :: Ref -> IO ()
free ref = mask_ (awaitEnds =<< mapM (`askAt` (static freeRef <@> ref)) =<< allPes)
