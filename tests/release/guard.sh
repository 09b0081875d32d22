#!/usr/bin/env bash
# Checks that what was written or built for the released commit works with this checkout: its
# examples compile against today's install, its binaries run on today's libraries, and abidiff finds
# nothing removed or changed.
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
source "$root/tests/packaging/checks.sh"

released=7b746b6
here=$root/tests/release

if ! git -C "$root" cat-file -e "$released^{commit}" 2>/dev/null; then
  echo "SKIP the release guard: this clone lacks commit $released"
  exit
fi

scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch" || exit
old=$scratch/old new=$scratch/new

# Unoptimised, which halves the time and changes nothing that a program can link to.
install_release() (
  mkdir source && git -C "$root" archive "$released" | tar -x -C source || return
  echo 'build --copt=-O0 --copt=-U_FORTIFY_SOURCE' >source/user.bazelrc
  trap 'root=$scratch/source run_bazel clean --expunge' EXIT
  source/scripts/install "$old"
)
expect "this checkout installs" "" hushed "$root/scripts/install" "$new"
expect "the release installs" "" hushed install_release
((failures == 0)) || finish

# The examples include each other by path. Away from their tree, only an install has the rest.
cp -R source/examples . && cp source/tests/conformance/relay_backend.cc . &&
  cp source/tests/packaging/programs/{eden_words.c,threads.cc} . || exit
mkdir -p rts/eden && echo '#include <mpsystem_eden.h>' >rts/eden/mpsystem_eden.h
printf '1 2\n1 3\n3 4\n' >edges

mpi=${MPSYSTEM_MPI:-mpich}
if [[ $mpi == /* ]]; then mpicxx=$mpi/bin/mpicxx; else mpicxx=mpicxx.$mpi; fi

# compile PREFIX PACKAGE COMPILER ARGUMENT...: makes ./program, which takes its libraries from
# LD_LIBRARY_PATH ahead of PREFIX.
compile() {
  local flags
  rm -f program
  read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs "$2")
  "${@:3}" -I . -o program "${flags[@]}" -Wl,--enable-new-dtags
}

# Standard error counts as output, since that is where the loader complains.
on_todays_libraries() {
  export LD_LIBRARY_PATH=$new/lib
  local libraries
  libraries=$(ldd program) && [[ $libraries == *"$new/lib/libmpsystem"* && $libraries != *"$old"* ]] &&
    timeout 120 "$new/bin/mprun" "$@" 2>&1
}

# both_ways NAME OUTPUT 'MPRUN ARGUMENTS' PACKAGE COMPILER ARGUMENT...
both_ways() {
  local name=$1 output=$2 job
  read -ra job <<<"$3"
  shift 3
  build_and_run() { compile "$@" && on_todays_libraries "${job[@]}"; }
  expect "$name compiles against today's install" "$output" build_and_run "$new" "$@"
  expect "$name, built for the release, runs on today's libraries" "$output" build_and_run "$old" "$@"
}

cxx=(c++ -std=c++20)
both_ways token 6 '-n 3 ./program' mpsystem cc examples/c/token.c
both_ways squares 30 '--eden -n 4 ./program' mpsystem-eden cc examples/eden/squares.c
both_ways "squares, position-independent" 30 '--eden -n 4 ./program' mpsystem-eden \
  cc -fPIC examples/eden/squares.c
both_ways "the word ABI" 6 '--eden -n 3 ./program' mpsystem-eden-words cc eden_words.c
both_ways hello '3 PEs, whose numbers add up to 6' '-n 3 ./program' mpsystem "${cxx[@]}" examples/hello.cc
both_ways threads 6 '-n 1 ./program' mpsystem-threads "${cxx[@]}" threads.cc
both_ways bfs $'0 1\n1 2\n2 1' '-n 3 ./program edges 1' mpsystem \
  "${cxx[@]}" examples/services/{bfs,edge_list}.cc
both_ways embedded 'rank 2 is PE 1 of 2, whose ranks add up to 2' '-n 4 ./program' mpsystem \
  "$mpicxx" -std=c++20 examples/services/embedded.cc

compile "$old" mpsystem "${cxx[@]}" examples/services/heat.cc
plate=$(timeout 120 "$old/bin/mprun" -n 4 ./program 64 64 20)
both_ways heat "${plate:?}" '-n 4 ./program 64 64 20' mpsystem "${cxx[@]}" examples/services/heat.cc

both_ways "a user's backend and wrapper" 'sum 6, token 3' '-n 3 --backend relay ./program' mpsystem \
  "${cxx[@]}" "$here/wrapper.cc" relay_backend.cc
for backend in relay hybrid; do
  expect "a user's wrapper on $backend, traced" 'sum 6, token 3' \
    on_todays_libraries -n 3 --backend "$backend" --trace trace.json ./program
done

# haskell PREFIX LIBRARY SOURCE...: makes ./program. Objects are shared among a PREFIX's programs.
haskell() {
  rm -f program "$1/objects"/Main.*
  ghc -v0 -threaded -fno-omit-yields -outputdir "$1/objects" -i"$2/rts/haskell/src" -iexamples/haskell \
    -I"$1/include" -o program "${@:3}" -L"$1/lib" -lmpsystem -optl-Wl,--enable-new-dtags
}
# haskell_example PREFIX LIBRARY SOURCE ARGUMENT...
haskell_example() { haskell "$1" "$2" "examples/haskell/$3" && on_todays_libraries -n 3 ./program "${@:4}"; }
echo 'b a b' >words
while IFS='|' read -r file argument output; do
  expect "$file compiles against today's library" "${output@E}" \
    haskell_example "$new" "$root" "$file" "$argument" </dev/null
done <<'END'
SumEuler.hs|1000|304192
Queens.hs|8|92
Pipeline.hs|10|85
WordFreq.hs|words|2 b\n1 a
first/Main.hs||Hello from PE 1\nHello from PE 2\nHello from PE 3
END
haskell "$old" source examples/haskell/Tour.hs
tour=$(LD_LIBRARY_PATH=$old/lib timeout 120 "$old/bin/mprun" -n 3 ./program)
expect "Tour.hs, built for the release, runs on today's libraries" "${tour:?}" \
  on_todays_libraries -n 3 ./program
expect "Tour.hs compiles against today's library" "$tour" haskell_example "$new" "$root" Tour.hs

# Prints the report only if there is a difference.
differences() {
  local report
  report=$(abidiff --no-added-syms "$@") || ! echo "$report"
}

for library in "$old"/lib/*.so; do
  name=${library##*/}
  expect "$name has every released symbol" "" differences "$library" "$new/lib/$name"
done

# The libraries carry no debugging information, so the types are compared in a build of the headers.
types_of() {
  "${cxx[@]}" -g -femit-class-debug-always -fPIC -shared -I "$1/include" -o "$1/types.so" "$here/types.cc"
}
same_types() {
  types_of "$old" && types_of "$new" &&
    differences --suppressions "$here/private.abignore" "$old/types.so" "$new/types.so"
}
expect "the released types have their layouts and virtual functions" "" same_types

finish
