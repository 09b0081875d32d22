-- | cases FOLDER GROUP [SEED]: runs a group of cases that kill workers. Each group needs its own kind of job.
module Main (main) where

import Check
import qualified DataCases
import MPSystem
import qualified PoolCases
import qualified SeededCases
import System.Environment (getArgs)
import qualified TreeCases

main :: IO ()
main = runJob (runCases . group . drop 1 =<< getArgs)

group :: [String] -> [Case]
group ["pools"] = PoolCases.withRestarts
group ["trees"] = TreeCases.withRestarts
group ["data"] = DataCases.withRestarts
group ["one-worker"] = PoolCases.onOneWorker
group ["dwindling"] = DataCases.withNoRestarts ++ PoolCases.withNoWorkerLeft ++ TreeCases.withNoWorkerLeft
group ["crashing"] = PoolCases.onTwoWorkersForGood
group ["crashing-ring"] = PoolCases.ringOnTwoWorkersForGood
group ["seeded", seed] = SeededCases.withRestarts (read seed)
group other = error ("no such group: " ++ unwords other)
