#!/usr/bin/env bash
# Usage: installed_test.sh TARBALL VERSION ABI_VERSION
#
# Unpacks the release away from the checkout, then builds and runs jobs as its users would. On three
# PEs most programs print 1 + 2 + 3.
set -uo pipefail
source tests/packaging/checks.sh

version=$2
home=$TEST_TMPDIR/moved
prefix=$home/mpsystem
mkdir -p "$prefix" &&
  tar -xf "$1" -C "$prefix" --strip-components=1 &&
  cp -RL tests/packaging/programs "$TEST_TMPDIR" &&
  cp -L examples/backend/sockets.cc "$TEST_TMPDIR/programs" &&
  cd "$TEST_TMPDIR/programs" || exit
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
# The installed mprun must know its MPI by itself.
mpi=${MPSYSTEM_MPI:-mpich}
unset MPSYSTEM_MPI

job() { timeout 120 "$prefix/bin/mprun" -n 3 "$@"; }

# compile PACKAGE COMPILER ARGUMENT...
compile() {
  local flags
  read -ra flags < <(pkg-config --cflags --libs "$1")
  "${@:2}" -Wall -Wextra -Werror -o program "${flags[@]}"
}

# shared PACKAGE SOURCE [MPRUN OPTION]
shared() { compile "$1" cc "$2" && job "${@:3}" ./program; }
expect "mpsystem from C" 6 shared mpsystem plain_c.c
expect "mpsystem-eden-words" 6 shared mpsystem-eden-words eden_words.c --eden

# What the linker or the loader says counts as output.
shared_eden() { shared mpsystem-eden "$1" --eden 2>&1; }
size_of_main_flag() { readelf --wide --dyn-syms program | awk '$8 == "IAmMainThread" { print $3 }'; }
expect "mpsystem-eden" 6 shared_eden eden_bytes.c
expect "mpsystem-eden, as Eden 7.8 declares it" "" shared_eden eden_enum.c
expect "its IAmMainThread has 4 bytes" 4 size_of_main_flag

runtime_after_library() {
  local flags
  read -ra flags < <(pkg-config --libs mpsystem-eden)
  cc -c -I"$prefix/include" eden_bytes.c && ar rcs runtime.a eden_bytes.o &&
    cc -o program -Wl,--as-needed "${flags[@]}" runtime.a && job --eden ./program
}
expect "GHC's link order" 6 runtime_after_library

needed_by() { objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }'; }

static() {
  local flags
  read -ra flags < <(pkg-config --cflags --libs --static mpsystem-eden)
  mkdir -p archives && cp "$prefix"/lib/*.a archives &&
    cc -o program "$1" -Larchives "${flags[@]}" 2>&1 &&
    ! needed_by program | grep mpsystem && job --eden ./program
}
expect "static libraries" 6 static eden_bytes.c
expect "static libraries, as Eden 7.8 declares them" "" static eden_enum.c

threads_without_mpi() {
  compile mpsystem-threads c++ -std=c++20 threads.cc && ! ldd program | grep -E 'libmpi(ch)?\.' &&
    timeout 120 ./program
}
expect "mpsystem-threads with services and no MPI" 6 threads_without_mpi

own_backend() {
  local mpicxx=mpicxx.$mpi
  [[ $mpi != /* ]] || mpicxx=$mpi/bin/mpicxx
  cc -c -I"$prefix/include" plain_c.c && compile mpsystem "$mpicxx" -std=c++20 -DOMPI_SKIP_MPICXX sockets.cc plain_c.o &&
    job --backend sockets ./program
}
expect "a backend of the user's" 6 own_backend

# embed.h alone needs the user's own mpi.h.
headers_are_complete() {
  (cd "$prefix/include" && find mpsystem -name '*.h' ! -name embed.h -printf '#include <%p>\n') |
    c++ -std=c++20 -I"$prefix/include" -fsyntax-only -xc++ -
}
expect "the headers need no private one" "" headers_are_complete

cmake_project() {
  cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$prefix" >&2 && cmake --build cmake >&2 &&
    timeout 120 cmake/threads && job cmake/plain_c &&
    job --eden cmake/eden_bytes && job --eden cmake/eden_words
}
expect "CMake" $'6\n6\n6\n6' cmake_project

# cmake_in_c VERSION: a project that has no C++ compiler.
cmake_in_c() {
  mkdir -p in_c && printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(in_c C)' \
    "find_package(mpsystem $1 REQUIRED)" 'add_executable(program ../plain_c.c)' \
    'target_link_libraries(program mpsystem::mpsystem)' >in_c/CMakeLists.txt &&
    cmake -S in_c -B in_c -DCMAKE_PREFIX_PATH="$prefix" >&2 && cmake --build in_c >&2
}
expect "CMake, in C alone" "" cmake_in_c "$version EXACT"
refuses "CMake, asked for a later release" "compatible" cmake_in_c "${version%%.*}.999"

# Every export must be declared in an installed header.
private_exports() {
  local names
  names=$(nm --dynamic --defined-only --demangle "$1" |
    sed -E 's/^\S+ \S //; s/^[a-z ]+ for //; s/^mpsystem:://; s/[(<[].*//' | tr -s ':~' '\n' | sort -u)
  [[ $names ]] || return
  for name in $names; do grep -rqwF -- "$name" "$prefix/include" || echo "$name"; done
}

dynamic_tags() { readelf --dynamic "$1" | grep -oE 'soname: .*|NODELETE'; }

for package in mpsystem{,-threads,-eden,-eden-words}; do
  library=$prefix/lib/lib$package.so
  expect "$package exports only its API" "" private_exports "$library"
  expect "$package is versioned and stays loaded" "soname: [lib$package.so.$3]"$'\nNODELETE' \
    dynamic_tags "$library.$version"
  expect "$package has the release's number" "$version" pkg-config --modversion "$package"
done

expect "the tutorial on binding a runtime" "" follow docs/binding.md "$home"
expect "the tutorial on several machines" "" follow docs/tutorials/machines.md "$home"

says_version() { "$@" --version | grep -oF "$version"; }
expect "mprun --version" "$version" says_version "$prefix/bin/mprun"

help_options() { "$prefix/bin/mprun" --help | grep -oE '^  --?[a-z-]+' | tr -d ' '; }
man_options() { sed 's/\\-/-/g' "$prefix/share/man/man1/mprun.1" | grep -A1 '^\.[TH]P' | grep -oP '^\\fB\K--?[a-z-]+'; }
expect "the man page has an entry for each option" "$(help_options)" man_options

doctor_runs() { job "$prefix/bin/mpsystem-doctor" --json | jq type; }
expect "mpsystem-doctor" '"object"' doctor_runs

finish
