{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE StaticPointers #-}

-- | A type as a later version of the program has it.
module Later (Point (..)) where

import Data.Binary (Binary)
import GHC.Generics (Generic)
import MPSystem

newtype Point = Point Double
  deriving (Show, Generic, Binary)

instance Sendable Point where codec = static Codec
