{-# LANGUAGE StaticPointers #-}

import MPSystem

main :: IO ()
main = runJob $ do
  pes <- allPes
  futures <- mapM (\pe -> spawnIOAt pe (static greet <@> "Hello")) pes
  mapM await futures >>= mapM_ putStrLn

greet :: String -> IO String
greet word = do
  pe <- thisPe
  pure (word ++ " from PE " ++ show pe)
