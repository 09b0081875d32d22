-- | Names for what a PE is doing, in statistics, traces and status lines.
module MPSystem.Observe (withSpan) where

import Control.Exception (bracket)
import Data.ByteString (useAsCString)
import qualified Data.Text as Text
import Data.Text.Encoding (encodeUtf8)
import MPSystem.Backend (beginSpan, endSpan)

-- | Marks the time that the action takes, however it ends. Any thread may call this, in a job or
-- not. The first 112 bytes of the name's UTF-8 are kept.
--
-- The span does not cover what the action leaves unevaluated: see 'Control.Exception.evaluate'.
withSpan :: String -> IO a -> IO a
withSpan name action = bytes `seq` bracket (useAsCString bytes beginSpan) endSpan (const action)
  where
    bytes = encodeUtf8 (Text.pack (map visible name))
    visible character = if character == '\0' then '\xFFFD' else character
