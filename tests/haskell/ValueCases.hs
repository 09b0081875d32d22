{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE DerivingVia #-}
{-# LANGUAGE StaticPointers #-}

module ValueCases (cases) where

import Check
import Control.Monad (forM_)
import Data.Array.Unboxed (Array, UArray, listArray)
import Data.Binary (Binary)
import Data.Complex (Complex (..))
import Data.Foldable (toList)
import qualified Data.IntMap as IntMap
import qualified Data.Map as Map
import qualified Data.Sequence as Seq
import qualified Data.Set as Set
import qualified Data.Vector as Boxed
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as Unboxed
import Data.Word (Word8)
import GHC.Float (castDoubleToWord64, castFloatToWord32, castWord32ToFloat, castWord64ToDouble)
import GHC.Generics (Generic)
import MPSystem
import MPSystem.Array ()
import MPSystem.Exact

cases :: [Case]
cases =
  [ ("floating-point values keep their bits", exactValues),
    ("they do so in channels, streams and remote data", exactEverywhere),
    ("arrays arrive whole at every size and offset", arrays)
  ]

data Sample = Missing | Sample Int [Double] | Pair Sample Sample
  deriving stock (Generic)
  deriving (Binary) via Exact Sample

instance Sendable Sample where codec = static Codec

echo :: Sendable a => a -> IO a
echo value = onPe 2 (static pure <@> value)

awkward :: [Double]
awkward = [-0.0, 1 / 0, -1 / 0, 5.0e-324, castWord64ToDouble 0x7ff8000000000123, castWord64ToDouble 0xfff0000000000001]

keepsBits :: IO [Double] -> IO ()
keepsBits action = map castDoubleToWord64 <$> action `yields` map castDoubleToWord64 awkward

exactValues :: IO ()
exactValues = do
  keepsBits (mapM echo awkward)
  keepsBits (echo awkward)
  keepsBits (toList <$> echo (Seq.fromList awkward))
  keepsBits (toList <$> echo (Boxed.fromList awkward))
  keepsBits (toList <$> echo (Map.fromList (zip ['a' ..] awkward)))
  keepsBits (toList <$> echo (IntMap.fromList (zip [0 ..] awkward)))
  keepsBits (map snd . toList <$> echo (Set.fromList (zip ['a' ..] awkward)))
  keepsBits (either id toList <$> echo (Left awkward :: Either [Double] (Maybe Double)))
  keepsBits ((\(_, _, inner) -> concat inner) <$> echo ((), 'x', Just awkward))
  keepsBits (Unboxed.toList <$> echo (Unboxed.fromList awkward))
  keepsBits (numbers <$> echo (Pair Missing (Sample 1 awkward)))
  let bits = [0x80000000, 0x7f800000, 0x7fc00123]
  map castFloatToWord32 <$> echo (map castWord32ToFloat bits) `yields` bits
  where
    numbers Missing = []
    numbers (Sample _ values) = values
    numbers (Pair left right) = numbers left ++ numbers right

exactEverywhere :: IO ()
exactEverywhere = do
  keepsBits (consume =<< onPe 2 (static offer <@> awkward))
  keepsBits (fetch =<< onPe 2 (static release <@> awkward))
  (sender, receiver) <- newChannel 1
  keepsBits (onPe 2 (static send <@> sender <@> awkward) >> concat <$> receive receiver)

-- | The sizes lie round those at which an array becomes a chunk, and a letter becomes pieces.
arrays :: IO ()
arrays = forM_ [0, 1, 1000, 1030, 8190, 32768, 70001] $ \count -> do
  let same value = echo ('x', value, value) >>= \back -> back == ('x', value, value) === True
      doubles = Unboxed.drop 1 (Unboxed.enumFromN 0.5 (count + 1)) :: Unboxed.Vector Double
  same doubles
  same (Storable.drop 1 (Storable.enumFromN 0.5 (count + 1)) :: Storable.Vector Double)
  same (Unboxed.map (\x -> (x > 9, x :+ 1, truncate x :: Word8)) doubles)
  same (listArray (1, count) (Unboxed.toList doubles) :: UArray Int Double)
  same (listArray ((0, 1), (2, count)) (cycle [True, False]) :: UArray (Int, Int) Bool)
  same (listArray (1, min 9 count) (repeat "boxed") :: Array Int String)
