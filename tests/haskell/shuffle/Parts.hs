{-# LANGUAGE ScopedTypeVariables #-}
{-# LANGUAGE StaticPointers #-}
{-# LANGUAGE TypeApplications #-}

-- | Distributed data whose parts the test chooses.
module Parts (with, fromParts, partsOf, Operation, maps, moves) where

import Control.Exception (bracket)
import Control.Monad ((<=<))
import MPSystem
import MPSystem.Collective
import MPSystem.Shuffle

with :: IO (Distributed a) -> (Distributed a -> IO b) -> IO b
with make = bracket make freeDistributed

-- | The PEs beyond the list get empty parts.
fromParts :: Sendable a => [[a]] -> IO (Distributed a)
fromParts parts = loadDistributed (static (\each -> (\pe -> concat (take 1 (drop (pe - 1) each))) <$> thisPe) <@> parts)

partsOf :: forall a. Sendable a => Distributed a -> IO [[a]]
partsOf source = onEveryPe (static (\Codec its _ -> localPart its) `apply` codec @a <@> source)

-- | It frees what it makes.
type Operation v = (String, Distributed (Int, v) -> IO ())

maps :: Sendable v => [Operation v]
maps =
  [ ("mapDistributedIO", freeDistributed <=< mapDistributedIO (static pure)),
    ("mapParts", freeDistributed <=< mapParts (static reverse)),
    ("mapPartsIO", freeDistributed <=< mapPartsIO (static pure))
  ]

-- | For the keys 1 to 60 in order. Each sends the last few values to the last PE.
moves :: Sendable v => [Operation v]
moves =
  [ ("repartition", freeDistributed <=< repartition),
    ("repartitionBy", freeDistributed <=< repartitionBy (static (\(key, _) -> if key > 50 then 0 else 1))),
    ("zipDistributed", \source -> with keys (\firsts -> freeDistributed =<< zipDistributed firsts source)),
    ("sortDistributedOn", freeDistributed <=< sortDistributedOn (static fst)),
    ("reduceByKey", freeDistributed <=< reduceByKey (static const)),
    ("joinDistributed, left", \source -> with keys (freeDistributed <=< joinDistributed source)),
    ("joinDistributed, right", \source -> with keys (\left -> freeDistributed =<< joinDistributed left source))
  ]
  where
    keys = distribute [(key, ()) | key <- [1 .. 60 :: Int]]
