-- | Ways to cut a list into a part for each PE.
module MPSystem.Partition (evenSizes, runsOf, overlaps, cutAt, covering, sampleStride, everyNth, quantiles) where

import Data.List (mapAccumL, sort)
import Data.Tuple (swap)

-- | @evenSizes count total@
evenSizes :: Int -> Int -> [Int]
evenSizes count total = [each + fromEnum (part <= extra) | part <- [1 .. count]]
  where
    (each, extra) = total `divMod` count

runsOf :: [Int] -> [a] -> [[a]]
runsOf sizes elements = snd (mapAccumL (\rest size -> swap (splitAt size rest)) elements sizes)

-- | @overlaps start sizes@: how much of each run of these sizes lies at or after the index @start@.
overlaps :: Int -> [Int] -> [Int]
overlaps start sizes = zipWith (\size end -> max 0 (min size (end - start))) sizes (scanl1 (+) sizes)

-- | Cuts an ascending list before each of the ascending bounds.
cutAt :: Ord k => [k] -> [(k, a)] -> [[(k, a)]]
cutAt [] pairs = [pairs]
cutAt (bound : bounds) pairs = below : cutAt bounds rest
  where
    (below, rest) = span ((< bound) . fst) pairs

-- | The run of an ascending list that each range covers, ends included. The ranges ascend, and may
-- share an end.
covering :: Ord k => [Maybe (k, k)] -> [(k, a)] -> [[(k, a)]]
covering [] _ = []
covering (Nothing : ranges) pairs = [] : covering ranges pairs
covering (Just (low, high) : ranges) pairs = takeWhile ((<= high) . fst) rest : covering ranges rest
  where
    rest = dropWhile ((< low) . fst) pairs

-- | @sampleStride count total@. Each PE's samples misplace a bound by less than a stride, so all
-- together do by less than an eighth of an even part.
sampleStride :: Int -> Int -> Int
sampleStride count total = max 1 (total `div` (8 * count * count))

everyNth :: Int -> [a] -> [a]
everyNth stride elements = case drop (stride - 1) elements of
  [] -> []
  element : rest -> element : everyNth stride rest

-- | The bounds that cut the samples into so many even parts. They are fewer if the samples are.
quantiles :: Ord k => Int -> [k] -> [k]
quantiles count samples = [bound | bound : _ <- drop 1 (runsOf (evenSizes count (length samples)) (sort samples))]
