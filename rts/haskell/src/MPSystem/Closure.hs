{-# LANGUAGE RoleAnnotations #-}

-- | Values of any type, functions included, that can travel because they know how they were made.
module MPSystem.Closure (Closure, unclosure, apply, quote, literal, knownToBe, standingFor, literals) where

import Control.Exception (throw)
import Data.Binary (Binary (..), getWord8, putWord8)
import Data.ByteString.Lazy (ByteString)
import GHC.Exts (Any, noinline)
import GHC.StaticPtr
import MPSystem.Backend (JobError (..))
import System.IO.Unsafe (unsafePerformIO)
import Unsafe.Coerce (unsafeCoerce)

-- | A value that any PE can rebuild. Make one with the @static@ keyword of the @StaticPointers@
-- extension, and give it arguments with 'MPSystem.<@>':
--
-- > static replicate <@> count <@> 'x' :: Closure String
data Closure a = Closure a Recipe

type role Closure nominal

data Recipe
  = Static StaticKey
  | Apply Recipe Recipe
  | Quote Recipe
  | Literal ByteString
  | -- | The bytes are for 'literals', and do not travel.
    StandsFor ByteString Recipe

instance IsStatic Closure where
  fromStaticPtr = noinline named

-- | Must stay opaque. If GHC 9.0 inlines it, the pointer gets a local symbol that the table of
-- static pointers cannot reach, and the user's program fails to link.
named :: StaticPtr a -> Closure a
named pointer = Closure (deRefStaticPtr pointer) (Static (staticKey pointer))

-- | The value, here.
unclosure :: Closure a -> a
unclosure (Closure value _) = value

infixl 4 `apply`

-- | Applies one closure to another, as in @static map \`apply\` static reverse@.
apply :: Closure (a -> b) -> Closure a -> Closure b
apply (Closure f function) (Closure x argument) = Closure (f x) (Apply function argument)

-- | Hands a closure to remote code as a closure, so that the code can send it further.
quote :: Closure a -> Closure (Closure a)
quote closure@(Closure _ recipe) = Closure closure (Quote recipe)

literal :: ByteString -> Closure ByteString
literal bytes = Closure bytes (Literal bytes)

-- | Spares this PE the work of rebuilding a value that it has.
knownToBe :: Closure a -> a -> Closure a
knownToBe ~(Closure _ recipe) value = Closure value recipe

-- | For a closure that holds a handle: 'literals' then gives the data, and not the handle.
standingFor :: Closure a -> ByteString -> Closure a
standingFor (Closure value recipe) bytes = Closure value (StandsFor bytes recipe)

-- | The bytes of its arguments. Unlike static keys, they do not change when a program is rebuilt.
literals :: Closure a -> [ByteString]
literals (Closure _ whole) = within whole
  where
    within (Static _) = []
    within (Apply function argument) = within function ++ within argument
    within (Quote recipe) = within recipe
    within (Literal bytes) = [bytes]
    within (StandsFor bytes _) = [bytes]

-- | The coercions are sound because the functions above build only well-typed recipes, and every
-- PE runs the same binary.
rebuild :: Recipe -> Any
rebuild (Static key) = maybe missing deRefStaticPtr (unsafePerformIO (unsafeLookupStaticPtr key))
  where
    missing = throw (JobError "a closure names code that is not in this program")
rebuild (Apply function argument) = unsafeCoerce (rebuild function) (rebuild argument)
rebuild (Quote recipe) = unsafeCoerce (fromRecipe recipe)
rebuild (Literal bytes) = unsafeCoerce bytes
rebuild (StandsFor _ recipe) = rebuild recipe

fromRecipe :: Recipe -> Closure a
fromRecipe recipe = Closure (unsafeCoerce (rebuild recipe)) recipe

instance Binary (Closure a) where
  put (Closure _ recipe) = put recipe
  get = fromRecipe <$> get

instance Binary Recipe where
  put (Static key) = putWord8 0 <> put key
  put (Apply function argument) = putWord8 1 <> put function <> put argument
  put (Quote recipe) = putWord8 2 <> put recipe
  put (Literal bytes) = putWord8 3 <> put bytes
  put (StandsFor _ recipe) = put recipe
  get = getWord8 >>= tagged
    where
      tagged 0 = Static <$> get
      tagged 1 = Apply <$> get <*> get
      tagged 2 = Quote <$> get
      tagged 3 = Literal <$> get
      tagged _ = fail "not a closure"
