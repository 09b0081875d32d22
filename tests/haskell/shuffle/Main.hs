-- | Takes a seed, and then perhaps a text that the names of the cases to run must contain.
module Main (main) where

import Check
import Data.List (isInfixOf)
import qualified FailureCases
import qualified ListCases
import MPSystem
import System.Environment (getArgs)
import qualified TrafficCases

main :: IO ()
main = runJob $ do
  seed : texts <- getArgs
  putStrLn ("seed " ++ seed)
  let cases = ListCases.cases (read seed) ++ TrafficCases.cases ++ FailureCases.cases
  runCases [each | each@(name, _) <- cases, all (`isInfixOf` name) texts]
