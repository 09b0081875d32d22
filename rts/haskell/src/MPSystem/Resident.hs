{-# LANGUAGE GeneralizedNewtypeDeriving #-}
{-# LANGUAGE RoleAnnotations #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | One name under which every PE keeps a value of its own.
module MPSystem.Resident (Distributed (..), settle, settleTogether, resident, free) where

import Control.Exception (bracketOnError, evaluate, mask_, throwIO)
import Control.Monad ((<=<))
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
settle :: forall a. Sendable a => [Closure (IO a)] -> IO Ref
settle actions = underNewName $ \ref -> do
  pes <- allPes
  runOnEach (zip pes (map (apply (static keep `apply` codec @a <@> ref)) actions))

-- | As 'settle', for actions that work as a team.
settleTogether :: forall a. Sendable a => Closure (Team -> IO a) -> IO Ref
settleTogether action = underNewName $ \ref ->
  onEveryPe (static (.) `apply` (static keep `apply` codec @a <@> ref) `apply` action)

-- | A failure does not wait for the freeing, since the job may be ending, and no PE would answer.
underNewName :: (Ref -> IO a) -> IO Ref
underNewName fill = bracketOnError freshRef startFreeing (\ref -> ref <$ fill ref)

keep :: Codec a -> Ref -> IO a -> IO ()
keep Codec ref action = setRef ref =<< evaluate =<< action

resident :: Sendable a => Ref -> IO a
resident ref = lookupRef ref >>= maybe (throwIO (JobError "this data has been freed")) pure

free :: Ref -> IO ()
free = mapM_ await <=< startFreeing

startFreeing :: Ref -> IO [Future ()]
startFreeing ref = mask_ (mapM (`askAt` (static freeRef <@> ref)) =<< allPes)
