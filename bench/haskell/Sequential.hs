-- | On GHC's default runtime.
module Main (main) where

import Yardstick

main :: IO ()
main = yardstick id
