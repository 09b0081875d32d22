{-# LANGUAGE DeriveAnyClass #-}
{-# LANGUAGE DeriveGeneric #-}
{-# LANGUAGE DerivingVia #-}
{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

module ValueCases (cases) where

import Check
import Control.Monad (forM_)
import Data.Array.Unboxed (Array, UArray, elems, listArray)
import Data.Binary (Binary (..), decode, encode)
import Data.Complex (Complex (..))
import Data.Foldable (toList)
import qualified Data.IntMap as IntMap
import Data.List.NonEmpty (NonEmpty (..))
import qualified Data.List.NonEmpty as NonEmpty
import qualified Data.Map as Map
import Data.Semigroup (Max (..), Sum (..))
import qualified Data.Sequence as Seq
import qualified Data.Set as Set
import qualified Data.Text.Lazy as LazyText
import Data.Tree (Tree (..))
import qualified Data.Vector as Boxed
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as Unboxed
import Data.Word (Word8)
import GHC.Float (castDoubleToWord64, castFloatToWord32, castWord32ToFloat, castWord64ToDouble)
import GHC.Generics (Generic)
import MPSystem
import MPSystem.Array ()
import MPSystem.Constraint (Encodable)
import MPSystem.Exact

cases :: [Case]
cases =
  [ ("floating-point values keep their bits", exactValues),
    ("they do so in channels, streams and remote data", exactEverywhere),
    ("they do so in a type that derives Binary, however deep", derivedTypes),
    ("the usual types and closures travel", usualTypes),
    ("arrays arrive whole at every size and offset", arrays)
  ]

data Sample = Missing | Sample Int [Double] | Pair Sample Sample
  deriving stock (Generic)
  deriving (Binary) via Exact Sample

instance Sendable Sample where codec = static Codec

-- | It has no 'Sendable' instance of its own.
data Inner = Inner Float (Double, Double, Double, Double) (UArray Int Double) | Opaque Interned
  deriving stock (Generic)
  deriving anyclass (Binary)

data Outer a = Leaf | Outer a [Outer a] (Map.Map Int Inner)
  deriving stock (Generic)
  deriving anyclass (Binary)

instance Sendable a => Sendable (Outer a) where
  codec = static (\Codec -> Codec) `apply` codec @a

-- | Only its own instance knows how to make the function again.
data Interned = Interned Int (Int -> Int)

instance Binary Interned where
  put (Interned seed _) = put seed
  get = (\seed -> Interned seed (+ seed)) <$> get

instance Encodable Interned

derivedTypes :: IO ()
derivedTypes = do
  let inner = Inner (-0.0) (0, 1, 2, 0 / 0) (listArray (1, length awkward) awkward)
      deep = Outer 1 [Leaf, Outer (-0.0 :: Double) [] (Map.fromList [(1, inner), (2, Opaque (Interned 5 id))])] mempty
  Outer _ [Leaf, Outer zero [] inners] _ <- echo deep
  [Inner small (_, _, _, nan) array, Opaque (Interned _ add)] <- pure (toList inners)
  (isNegativeZero zero, isNegativeZero small, isNaN nan, add 1) === (True, True, True, 6)
  keepsBits (pure (elems array))
  Sample _ stored <- pure (decode (encode (Sample 1 awkward)))
  keepsBits (pure stored)

usualTypes :: IO ()
usualTypes = do
  let same value = echo value `yields` value
  same ('a', 'b', 'c', 'd', (1 / 3 :: Rational, 'x' :| "y", Node 'r' [Node 'l' []], Sum 'z', Max 'm', LazyText.pack "é", ()))
  keepsBits (toList <$> echo (NonEmpty.fromList awkward))
  twice <- echo [static (* 2) :: Closure (Int -> Int)]
  map (`unclosure` 4) twice === [8]
  onPe 2 (static (onPe 3) <@> (static pure <@> 'x')) `yields` 'x'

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
