#!/usr/bin/env bash
# Usage: cabal_test.sh TARBALL
#
# Follows the Haskell tutorial, away from the checkout and against the installed library. Then tries
# the compiler's refusals and GHCi in the project that it has made.
set -euo pipefail
source tests/packaging/checks.sh

work=$TEST_TMPDIR
prefix=$work/mpsystem
package=$work/checkout/rts/haskell
mkdir -p "$prefix" "$work/first" "${package%/*}"
tar -xf "$1" -C "$prefix" --strip-components=1
cp -RL rts/haskell "$package"
echo 'optimization: False' >"$work/first/cabal.project.local"

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
grep -qx "version: *$(pkg-config --modversion mpsystem)" "$package/mpsystem.cabal" ||
  { echo 'mpsystem.cabal and the library have different versions' && exit 1; }

(cd "$work/checkout" && follow docs/tutorials/haskell.md "$work")

export HOME=$work CABAL_CONFIG=/dev/null
cp -L --remove-destination examples/haskell/first/Main.hs "$work/first"
cd "$work/first"

# A type that cannot be sent whole does not compile, and the message says what to write.
# refused DECLARATION ADVICE
refused() {
  printf '%s\n' 'module Refused where' 'import Data.Binary' 'import GHC.Generics' 'import MPSystem' "$1" \
    'instance Binary T where {put = undefined; get = undefined}' 'instance Sendable T where codec = static Codec' >Refused.hs
  if cabal exec -v0 -- ghc -v0 -fno-code -XDeriveGeneric -XStaticPointers Refused.hs 2>said ||
    ! grep -qF "$2" said; then
    cat said && echo "expected an error that says: $2" && exit 1
  fi
}
refused 'newtype T = T Double' 'Add Generic to what the type derives'
refused 'newtype Inner = Inner Double; newtype T = T [Inner] deriving Generic' 'instance Encodable (Inner)'
refused 'newtype T = T (Int -> Int) deriving Generic' 'Hold a Closure instead'

# GHCi runs a job of one PE, again and again, and outlives one that fails.
session() {
  printf '%s\n' ':module + MPSystem' 'runJob (peCount >>= print)' 'runJob (errorWithoutStackTrace "trouble")' \
    main main | timeout 200 "$@" 2>&1
}
printf '%s\n' 1 '*** Exception: trouble' 'Hello from PE 1' 'Hello from PE 1' >expected
session cabal repl -v0 first | diff expected -
session ghci -v0 -ignore-dot-ghci -i"$package/src" -L"$prefix/lib" -lmpsystem Main.hs | diff expected -
