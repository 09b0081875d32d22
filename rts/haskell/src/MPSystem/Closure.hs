{-# LANGUAGE RoleAnnotations #-}

-- | Values of any type, functions included, that can travel because they know how they were made.
module MPSystem.Closure
  (Closure, unclosure, apply, quote, named, nameOf, namedAfter, repeatable, isRepeatable, literal, knownToBe, Argument (..), knownAs, arguments, code)
where

import Control.Exception (throw)
import Control.Monad (guard)
import Data.Binary (Binary (..), getWord8, putWord8)
import Data.ByteString.Lazy (ByteString)
import Data.Either (lefts, rights)
import Data.List (isPrefixOf)
import qualified Data.Map.Lazy as Map
import Data.Typeable (Typeable)
import GHC.Exts (Any, noinline)
import GHC.StaticPtr
import MPSystem.Backend (JobError (..))
import MPSystem.Encoding (Encodable (..), defineHandle)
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
  | Named String Recipe
  | Repeatable Recipe
  | -- | It is for 'arguments', and does not travel.
    StandsFor Argument Recipe

-- | What a journal knows an argument by. Nothing is worked out until one asks.
data Argument = Argument {inFormat2 :: ByteString, inFormat1 :: ByteString, typeWithHandle :: Maybe String}

instance IsStatic Closure where
  fromStaticPtr = noinline pointingTo

-- | Must stay opaque. If GHC 9.0 inlines it, the pointer gets a local symbol that the table of
-- static pointers cannot reach, and the user's program fails to link.
pointingTo :: StaticPtr a -> Closure a
pointingTo pointer = Closure (deRefStaticPtr pointer) (Static (staticKey pointer))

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

-- | Gives the tasks and processes that run this closure a name in status lines, statistics and traces.
-- Without one they go by the place of their @static@ in the source, as in @Main:12:5@.
named :: String -> Closure a -> Closure a
named name (Closure value recipe) = Closure value (Named name recipe)

-- | That of the function at its head. This library's own code has none.
nameOf :: Closure a -> Maybe String
nameOf (Closure _ whole) = within whole
  where
    within (Named name _) = Just name
    within (Apply function _) = within function
    within (Repeatable recipe) = within recipe
    within (Static key) = Map.findWithDefault Nothing key places
    within _ = Nothing

-- | Each is worked out once, when it is first wanted, since every spawn asks.
places :: Map.Map StaticKey (Maybe String)
places = Map.fromList [(key, placeOf key) | key <- unsafePerformIO staticPtrKeys]
  where
    placeOf key = do
      StaticPtrInfo _ source (line, column) <- staticPtrInfo <$> unsafePerformIO (unsafeLookupStaticPtr key)
      (source ++ ":" ++ show line ++ ":" ++ show column) <$ guard (not ("MPSystem." `isPrefixOf` source))
{-# NOINLINE places #-}

-- | For this library's code that runs the user's.
namedAfter :: Closure b -> Closure a -> Closure a
namedAfter users = maybe id named (nameOf users)

-- | Says that this action may be run again, from its start, if its worker is lost. Give the result to
-- a skeleton, a sweep or 'MPSystem.Shuffle.loadDistributed', with or without more arguments.
repeatable :: Closure a -> Closure a
repeatable (Closure value recipe) = Closure value (Repeatable recipe)

-- | Whether the function at its head is.
isRepeatable :: Closure a -> Bool
isRepeatable (Closure _ whole) = within whole
  where
    within (Repeatable _) = True
    within (Named _ recipe) = within recipe
    within (Apply function _) = within function
    within _ = False

literal :: ByteString -> Closure ByteString
literal bytes = Closure bytes (Literal bytes)

-- | Spares this PE the work of rebuilding a value that it has.
knownToBe :: Closure a -> a -> Closure a
knownToBe ~(Closure _ recipe) value = Closure value recipe

knownAs :: Closure a -> Argument -> Closure a
knownAs (Closure value recipe) argument = Closure value (StandsFor argument recipe)

-- | Unlike its 'code', they do not change when a program is rebuilt.
arguments :: Closure a -> [Argument]
arguments = rights . ingredients

-- | Which of the program's functions it is made of.
code :: Closure a -> [StaticKey]
code = lefts . ingredients

ingredients :: Closure a -> [Either StaticKey Argument]
ingredients (Closure _ whole) = within whole
  where
    within (Static key) = [Left key]
    within (Apply function argument) = within function ++ within argument
    within (Quote recipe) = within recipe
    within (Literal bytes) = [Right (Argument bytes bytes Nothing)]
    within (Named _ recipe) = within recipe
    within (Repeatable recipe) = within recipe
    within (StandsFor argument _) = [Right argument]

-- | The coercions are sound because the functions above build only well-typed recipes, and every
-- PE runs the same binary.
rebuild :: Recipe -> Any
rebuild (Static key) = maybe missing deRefStaticPtr (unsafePerformIO (unsafeLookupStaticPtr key))
  where
    missing = throw (JobError "a closure names code that is not in this program")
rebuild (Apply function argument) = unsafeCoerce (rebuild function) (rebuild argument)
rebuild (Quote recipe) = unsafeCoerce (fromRecipe recipe)
rebuild (Literal bytes) = unsafeCoerce bytes
rebuild (Named _ recipe) = rebuild recipe
rebuild (Repeatable recipe) = rebuild recipe
rebuild (StandsFor _ recipe) = rebuild recipe

fromRecipe :: Recipe -> Closure a
fromRecipe recipe = Closure (unsafeCoerce (rebuild recipe)) recipe

instance Binary (Closure a) where
  put (Closure _ recipe) = put recipe
  get = fromRecipe <$> get

instance Typeable a => Encodable (Closure a) where definitions = defineHandle

instance Binary Recipe where
  put (Static key) = putWord8 0 <> put key
  put (Apply function argument) = putWord8 1 <> put function <> put argument
  put (Quote recipe) = putWord8 2 <> put recipe
  put (Literal bytes) = putWord8 3 <> put bytes
  put (Named name recipe) = putWord8 4 <> put name <> put recipe
  put (Repeatable recipe) = putWord8 5 <> put recipe
  put (StandsFor _ recipe) = put recipe
  get = getWord8 >>= tagged
    where
      tagged 0 = Static <$> get
      tagged 1 = Apply <$> get <*> get
      tagged 2 = Quote <$> get
      tagged 3 = Literal <$> get
      tagged 4 = Named <$> get <*> get
      tagged 5 = Repeatable <$> get
      tagged _ = fail "not a closure"
