-- | The binomial trees of the Unbalanced Tree Search benchmark (Olivier and others, 2006).
module UtsTree (Shape, Node, fromArguments, children, degree) where

import Argument (number, usage)
import qualified Crypto.Hash.SHA1 as SHA1
import Data.Bits (shiftL, shiftR, (.&.))
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.List (isPrefixOf)
import Text.Read (readMaybe)

-- | The chance that a node has children, and how many it then has.
type Shape = (Double, Int)

type Node = ByteString

-- | From CHILDREN Q M SEED: the shape, the root's number of children, and the root.
fromArguments :: [String] -> IO (Shape, Int, Node)
fromArguments [rootDegree, q, m, seed] = do
  shape <- (,) <$> chance <*> number "M" 0 1000000 m
  root <- hashWith (Bytes.replicate 16 0) <$> number "SEED" 0 0xffffffff seed
  count <- number "CHILDREN" 0 10000000 rootDegree
  pure (shape, count, root)
  where
    chance = case readMaybe (if "." `isPrefixOf` q then '0' : q else q) of
      Just value | 0 <= value && value <= 1 -> pure value
      _ -> errorWithoutStackTrace ("Q must be a number from 0 to 1, not " ++ show q)
fromArguments _ = usage "CHILDREN Q M SEED"

hashWith :: ByteString -> Int -> Node
hashWith front n = SHA1.hash (front <> Bytes.pack [fromIntegral (n `shiftR` bits) | bits <- [24, 16, 8, 0]])

children :: Int -> Node -> [Node]
children count parent = map (hashWith parent) [0 .. count - 1]

-- | How many children a node has, unless it is the root.
degree :: Shape -> Node -> Int
degree (q, m) node = if fromIntegral (lastWord .&. 0x7fffffff) / 2147483648 < q then m else 0
  where
    lastWord = Bytes.foldl' (\word byte -> word `shiftL` 8 + fromIntegral byte) (0 :: Int) (Bytes.drop 16 node)
