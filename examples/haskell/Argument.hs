module Argument (numberUpTo) where

import Data.Char (isDigit)
import System.Environment (getArgs)

-- | The program's only argument: a whole number from 0 to the limit.
numberUpTo :: Integer -> IO Int
numberUpTo limit = getArgs >>= parse
  where
    parse [digits@(_ : _)] | all isDigit digits && read digits <= limit = pure (read digits)
    parse arguments =
      errorWithoutStackTrace $
        "expected one argument, a whole number from 0 to " ++ show limit ++ ", but got " ++ show arguments
