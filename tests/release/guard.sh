#!/usr/bin/env bash
# Checks that what was written for the released commit works with this checkout: its examples compile
# against today's install, and print what they did.
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
source "$root/tests/packaging/checks.sh"

released=2c0d6b3
version=$(sed -n 's/^VERSION = "\(.*\)"$/\1/p' "$root/bazel/version.bzl")

if ! git -C "$root" cat-file -e "$released^{commit}" 2>/dev/null; then
  echo "SKIP the release guard: this clone lacks commit $released"
  exit
fi

scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch" || exit
prefix=$scratch/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

# The suite has run that test, so nothing is built again.
install_checkout() {
  run_bazel test //tests/packaging:installed_test >&2 && mkdir "$prefix" &&
    tar -xf "$(built "//packaging:mpsystem-$version.tar.gz")" -C "$prefix" --strip-components=1
}
expect "this checkout installs" "" hushed install_checkout
((failures == 0)) || finish

# The examples include each other by path. Away from their tree, only an install has the rest.
git -C "$root" archive "$released" examples tests/packaging/programs | tar -x || exit
mkdir -p rts/eden && echo '#include <mpsystem_eden.h>' >rts/eden/mpsystem_eden.h

# Standard error counts as output.
job() { timeout 120 "$prefix/bin/mprun" "$@" 2>&1; }

# example NAME OUTPUT 'MPRUN ARGUMENTS' PACKAGE COMPILER ARGUMENT...: the compiler makes ./program.
example() {
  local arguments flags
  read -ra arguments <<<"$3"
  read -ra flags < <(pkg-config --cflags --libs "$4")
  build_and_run() { "$@" -I . -o program "${flags[@]}" && job "${arguments[@]}"; }
  expect "$1" "$2" build_and_run "${@:5}"
}

c_family() {
  local mpi=${MPSYSTEM_MPI:-mpich} mpicxx cxx=(c++ -std=c++20) programs=tests/packaging/programs
  if [[ $mpi == /* ]]; then mpicxx=$mpi/bin/mpicxx; else mpicxx=mpicxx.$mpi; fi
  printf '1 2\n1 3\n3 4\n' >edges
  example token 6 '-n 3 ./program' mpsystem cc examples/c/token.c
  example event_loop 'PE 2: 3 bytes' '-n 2 ./program' mpsystem cc examples/c/event_loop.c <<<one
  example squares 30 '--eden -n 4 ./program' mpsystem-eden cc examples/eden/squares.c
  example "the word ABI" 6 '--eden -n 3 ./program' mpsystem-eden-words cc $programs/eden_words.c
  example hello '3 PEs, whose numbers add up to 6' '-n 3 ./program' mpsystem "${cxx[@]}" examples/hello.cc
  example threads 6 '-n 1 ./program' mpsystem-threads "${cxx[@]}" $programs/threads.cc
  example bfs $'0 1\n1 2\n2 1' '-n 3 ./program edges 1' mpsystem \
    "${cxx[@]}" examples/services/{bfs,edge_list,graph_header}.cc
  example embedded 'rank 2 is PE 1 of 2, whose ranks add up to 2' '-n 4 ./program' mpsystem \
    "$mpicxx" -std=c++20 examples/services/embedded.cc
  example heat $'hottest 61.129284949101 at 21 0\ntotal 204945.0' '-n 4 ./program 64 64 20' mpsystem "${cxx[@]}" examples/services/heat.cc
  example "a user's wrapper" 'sum 6, token 3' '-n 3 ./program' mpsystem "${cxx[@]}" "$root/tests/release/wrapper.cc"
  finish
}

# haskell_example SOURCE ARGUMENT...: the programs share their objects.
haskell_example() {
  rm -f objects/Main.*
  ghc -v0 -threaded -fno-omit-yields -outputdir objects -i"$root/rts/haskell/src" -iexamples/haskell \
    -I"$prefix/include" -o haskell "examples/haskell/$1" -L"$prefix/lib" -lmpsystem -optl-Wl,-rpath,"$prefix/lib" &&
    job -n 3 ./haskell "${@:2}"
}

# Its upgrade step is to name the new soname.
python_example() {
  sed 's/libmpsystem\.so\.0/libmpsystem.so.1/' examples/python/binding.py >binding.py &&
    LD_LIBRARY_PATH=$prefix/lib job -n 3 python3 binding.py
}

c_family >c_family.log &
other_half=$!
expect binding.py 13 python_example
echo 'b a b' >words
printf '%s\n' 0,0 9,9 0,2 >points
while IFS='|' read -r file arguments output; do
  read -ra arguments <<<"$arguments"
  expect "$file" "${output@E}" haskell_example "$file" "${arguments[@]}" </dev/null
done <<'END'
SumEuler.hs|1000|304192
Queens.hs|8 journal|92
Pipeline.hs|10|85
WordFreq.hs|words|2 b\n1 a
KMeans.hs|points 2 3|2 0.0 1.0\n1 9.0 9.0
Uts.hs|0 0.1 8 42|1
Tour.hs||19\ndivide by zero on PE 3\nJust [1,2,3]\n[1,2,4,8,16,32,64,128]\n5000050000\n[1,2,3,5,7,9]\n[40,30,50]
first/Main.hs||Hello from PE 1\nHello from PE 2\nHello from PE 3
END
wait "$other_half" || failures=$((failures + 1))
cat c_family.log
finish
