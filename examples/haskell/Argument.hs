module Argument (numberUpTo, number, usage) where

import Data.Char (isDigit)
import System.Environment (getArgs)

-- | The program's only argument: a whole number from 0 to the limit.
numberUpTo :: Integer -> IO Int
numberUpTo limit = getArgs >>= parse
  where
    parse [text] = number "N" 0 limit text
    parse _ = usage "one argument, a whole number"

-- | @number name least most text@
number :: String -> Integer -> Integer -> String -> IO Int
number name least most text
  | not (null text) && all isDigit text && least <= read text && read text <= most = pure (read text)
  | otherwise =
    errorWithoutStackTrace $
      name ++ " must be a whole number from " ++ show least ++ " to " ++ show most ++ ", not " ++ show text

usage :: String -> IO a
usage expected = getArgs >>= \given -> errorWithoutStackTrace ("expected " ++ expected ++ ", but got " ++ show given)
