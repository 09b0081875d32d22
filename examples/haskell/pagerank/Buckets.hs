{-# LANGUAGE BangPatterns #-}

-- | Sorts and sums the elements of vectors by a small number, which must be below the count given.
module Buckets (sortInto, sumInto) where

import Control.Monad (forM_)
import Data.Vector.Unboxed (Unbox, Vector)
import qualified Data.Vector.Unboxed as Vector
import qualified Data.Vector.Unboxed.Mutable as Mutable

sortInto :: Unbox a => Int -> (a -> Int) -> [Vector a] -> [Vector a]
sortInto !count bucketOf vectors = [Vector.slice start size sorted | (start, size) <- Vector.toList (Vector.zip starts sizes)]
  where
    sizes = sumInto count bucketOf (const 1) vectors
    starts = Vector.prescanl' (+) 0 sizes
    sorted = Vector.create $ do
      !elements <- Mutable.unsafeNew (Vector.sum sizes)
      !places <- Vector.thaw starts
      forEach vectors $ \element -> do
        place <- Mutable.unsafeRead places (bucketOf element)
        Mutable.unsafeWrite places (bucketOf element) (place + 1)
        Mutable.unsafeWrite elements place element
      pure elements
{-# INLINE sortInto #-}

sumInto :: (Unbox a, Unbox n, Num n) => Int -> (a -> Int) -> (a -> n) -> [Vector a] -> Vector n
sumInto count bucketOf amount vectors = Vector.create $ do
  !sums <- Mutable.replicate count 0
  sums <$ forEach vectors (\element -> Mutable.unsafeModify sums (+ amount element) (bucketOf element))
{-# INLINE sumInto #-}

-- | A tighter loop than GHC makes of 'Vector.mapM_'.
forEach :: (Unbox a, Monad m) => [Vector a] -> (a -> m ()) -> m ()
forEach vectors action =
  forM_ vectors $ \ !vector -> forM_ [0 .. Vector.length vector - 1] $ \at -> action $! Vector.unsafeIndex vector at
{-# INLINE forEach #-}
