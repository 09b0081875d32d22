-- | Names for what a PE is doing, in statistics, traces and status lines.
module MPSystem.Observe (withSpan) where

import Control.Exception (bracket)
import Control.Monad (foldM)
import Data.ByteString.Builder.Prim (charUtf8)
import Data.ByteString.Builder.Prim.Internal (runB, sizeBound)
import Foreign (allocaBytes, castPtr, poke)
import Foreign.C.String (CString)
import MPSystem.Backend (beginSpan, endSpan)

-- | Marks the time that the action takes, however it ends. Any thread may call this, in a job or
-- not. The first 112 bytes of the name's UTF-8 are kept.
--
-- The span does not cover what the action leaves unevaluated: see 'Control.Exception.evaluate'.
withSpan :: String -> IO a -> IO a
withSpan name action = withUtf8 name $ \text -> bracket (beginSpan text) endSpan (const action)

-- | Every spawn comes here, so it makes no value in between. A NUL would end the name early.
withUtf8 :: String -> (CString -> IO a) -> IO a
withUtf8 name use = allocaBytes (sizeBound charUtf8 * length name + 1) $ \start -> do
  end <- foldM (\next character -> runB charUtf8 (if character == '\0' then '\xFFFD' else character) next) start name
  poke end 0
  use (castPtr start)
