{-# LANGUAGE StaticPointers #-}

-- | Each function beside the list function that it stands for.
module ListCases (cases) where

import Check
import Control.Monad (forM_)
import Data.Bits (shiftR)
import Data.IORef (IORef, atomicModifyIORef', newIORef, writeIORef)
import Data.List (nub, sort, sortOn)
import Data.Word (Word64)
import MPSystem
import MPSystem.Shuffle
import MPSystem.Team
import Parts
import System.IO.Unsafe (unsafePerformIO)

type Pair = (Int, Int)

cases :: Word64 -> [Case]
cases seed =
  [ ("each PE loads its own part", each (\parts source -> partsOf source `yields` parts)),
    ("mapDistributedIO goes through each part in order", each mappingInOrder),
    ("mapDistributedIO evaluates each result before it goes on", evaluatingInTurn),
    ("mapParts and mapPartsIO see whole parts", each mappingParts),
    ("repartition evens the parts out", each repartitioning),
    ("repartitionBy moves each element to its PE", each placing),
    ("zipDistributed is zip", both zipping),
    ("sortDistributed is sort", each (\parts source -> sortDistributed source `holds` sort (concat parts))),
    ("sortDistributedOn is sortOn, with even parts", each sorting),
    ("reduceByKey combines in order", each reducing),
    ("joinDistributed is the inner join", both joining),
    ("a join spreads a frequent key", spreading),
    ("allToAll transposes, and gather collects", eachInput seed stepping),
    ("any PE may call a shuffle, and several at once", each sideBySide)
  ]
  where
    each = eachFrom seed
    both check = each (\firsts left -> eachFrom (seed + 1) (\seconds -> check firsts seconds left))
    eachFrom start check = eachInput start (\parts -> with (fromParts parts) (check parts))

-- | Gives the check a part for each PE.
eachInput :: Word64 -> ([[Pair]] -> IO ()) -> IO ()
eachInput seed check = do
  pes <- allPes
  let randoms :: Pe -> [Int]
      randoms pe = [fromIntegral (n `shiftR` 33) | n <- drop 2 (iterate next (1000 * seed + fromIntegral pe))]
      next n = 6364136223846793005 * n + 1442695040888963407
      input size key = [take (size pe (head (randoms pe))) [(key n, n `div` 1000) | n <- tail (randoms pe)] | pe <- pes]
      skewed n = if n `mod` 10 < 8 then 7 else n `mod` 23
  mapM_
    check
    [ input (\_ _ -> 0) id,
      input (\pe _ -> fromEnum (pe == last pes)) (const 7),
      input (\pe n -> if odd pe then n `mod` 40 else 0) (`mod` 15),
      input (\_ n -> n `mod` 30) skewed,
      input (\_ n -> 100 + n `mod` 100) (\n -> n `mod` 1000 - 500)
    ]

holds :: (Sendable a, Eq a, Show a) => IO (Distributed a) -> [a] -> IO ()
make `holds` expected = with make collect `yields` expected

counter :: IORef Int
counter = unsafePerformIO (newIORef 0)
{-# NOINLINE counter #-}

mappingInOrder :: [[Pair]] -> Distributed Pair -> IO ()
mappingInOrder parts source = do
  _ <- onEveryPe (static (const (writeIORef counter 0)))
  with (mapDistributedIO (static (\pair -> atomicModifyIORef' counter (\n -> (n + 1, (n, pair))))) source) partsOf
    `yields` map (zip [0 ..]) parts

mappingParts :: [[Pair]] -> Distributed Pair -> IO ()
mappingParts parts source = do
  with (mapParts (static (scanl (+) 0 . map snd)) source) partsOf `yields` map (scanl (+) 0 . map snd) parts
  mapPartsIO (static (\part -> (\pe -> [(pe, part)]) <$> thisPe)) source `holds` zip [1 ..] parts

repartitioning :: [[Pair]] -> Distributed Pair -> IO ()
repartitioning parts source = do
  new <- with (repartition source) partsOf
  concat new === concat parts
  maximum (map length new) - minimum (map length new) <= 1 === True

placing :: [[Pair]] -> Distributed Pair -> IO ()
placing parts source =
  with (repartitionBy (static fst) source) partsOf
    `yields` [[pair | pair <- concat parts, (fst pair - pe) `mod` length parts == 0] | pe <- [1 .. length parts]]

zipping :: [[Pair]] -> [[Pair]] -> Distributed Pair -> Distributed Pair -> IO ()
zipping firsts seconds left right = do
  new <- with (zipDistributed left right) partsOf
  concat new === zip (concat firsts) (concat seconds)
  and (zipWith (\pairs part -> map fst pairs == take (length pairs) part) new firsts) === True

sorting :: [[Pair]] -> Distributed Pair -> IO ()
sorting parts source = forM_ [static (negate . fst), static (const 0)] $ \key -> do
  new <- with (sortDistributedOn key source) partsOf
  concat new === sortOn (unclosure key) (concat parts)
  nearEven new

nearEven :: [[a]] -> IO ()
nearEven parts = filter (> 1 + 5 * sum sizes `div` (4 * length parts)) sizes === []
  where
    sizes = map length parts

reducing :: [[Pair]] -> Distributed Pair -> IO ()
reducing parts source = with (mapDistributed (static (fmap pure)) source) $ \lists ->
  reduceByKey (static (++)) lists `holds` [(key, [v | (k, v) <- pairs, k == key]) | key <- sort (nub (map fst pairs))]
  where
    pairs = concat parts

joining :: [[Pair]] -> [[Pair]] -> Distributed Pair -> Distributed Pair -> IO ()
joining lefts rights left right =
  joinDistributed left right `holds` [(k, (a, b)) | (k, a) <- sortOn fst (concat lefts), (k', b) <- concat rights, k == k']

spreading :: IO ()
spreading = with (fromParts [[('k', n) | n <- [1 .. 600 :: Int]]]) $ \left -> with (distribute [('k', 'a'), ('k', 'b')]) $ \right -> do
  new <- with (joinDistributed left right) partsOf
  concat new === [('k', (n, c)) | n <- [1 .. 600], c <- "ab"]
  nearEven new

stepping :: [[Pair]] -> IO ()
stepping parts =
  onEveryPe (static steps <@> parts)
    `yields` [([(pe, part) | part <- parts], [if root == pe then Just parts else Nothing | root <- pes]) | pe <- pes]
  where
    pes = [1 .. length parts]

steps :: [[Pair]] -> Team -> IO ([(Pe, [Pair])], [Maybe [[Pair]]])
steps parts team = do
  part <- (parts !!) . subtract 1 <$> thisPe
  pes <- allPes
  (,) <$> allToAll team [(pe, part) | pe <- pes] <*> mapM (\root -> gather team root part) pes

sideBySide :: [[Pair]] -> Distributed Pair -> IO ()
sideBySide parts source =
  concurrently [onPe pe (static (\its -> with (sortDistributed its) collect) <@> source) | pe <- [1 .. 3]]
    `yields` replicate 3 (sort (concat parts))

-- | A result left lazy would hold on to all that its action has read, or to an open file.
evaluatingInTurn :: IO ()
evaluatingInTurn = with (fromParts [[True, False]]) $ \source ->
  mapDistributedIO (static step) source `failsWith` "within the first"
  where
    step :: Bool -> IO (Maybe Int)
    step first = if first then pure (Just (error "within the first")) else fail "at the second"
