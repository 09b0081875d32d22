#!/usr/bin/env bash
# Usage: cabal_test.sh TARBALL
#
# Builds the manual's first program with cabal, away from the checkout, against the installed
# library, and runs it under the installed mprun and in GHCi.
set -euo pipefail

work=$TEST_TMPDIR
mkdir "$work/prefix"
tar -xf "$1" -C "$work/prefix" --strip-components=1
cp -RL rts/haskell "$work/mpsystem"
cp -RL examples/haskell/first "$work/first"
cd "$work/first"
echo 'packages: . ../mpsystem' >cabal.project

# An empty configuration names no package repository, so cabal has nothing to fetch.
export CABAL_DIR=$work/cabal
mkdir "$CABAL_DIR"
touch "$CABAL_DIR/config"

export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
grep -qx "version: *$(pkg-config --modversion mpsystem)" ../mpsystem/mpsystem.cabal ||
  { echo 'mpsystem.cabal and the library have different versions' && exit 1; }
cabal build --disable-optimization first
program=$(cabal list-bin --disable-optimization first)

export UCX_NET_DEVICES=lo HYDRA_IFACE=lo
timeout 60 "$work/prefix/bin/mprun" -n 3 "$program" >output
printf 'Hello from PE %s\n' 1 2 3 | diff - output

# A type that cannot be sent whole does not compile, and the message says what to write.
# refused DECLARATION ADVICE
refused() {
  printf '%s\n' 'module Refused where' 'import Data.Binary' 'import GHC.Generics' 'import MPSystem' "$1" \
    'instance Binary T where {put = undefined; get = undefined}' 'instance Sendable T where codec = static Codec' >Refused.hs
  if cabal exec -v0 --disable-optimization -- ghc -v0 -fno-code -XDeriveGeneric -XStaticPointers Refused.hs 2>said ||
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
session cabal repl -v0 --disable-optimization first | diff expected -
session ghci -v0 -ignore-dot-ghci -i../mpsystem/src -L"$work/prefix/lib" -lmpsystem Main.hs | diff expected -
