-- | With GHC's own threads and the @parallel@ package.
module Main (main) where

import Control.Parallel.Strategies (parList, rseq, withStrategy)
import Yardstick

main :: IO ()
main = yardstick (withStrategy (parList rseq))
