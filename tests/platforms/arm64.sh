#!/usr/bin/env bash
# Cross-compiles the tests of shared memory for arm64, and runs them under qemu-user. That checks
# sizes, alignment and the code that is not for x86, but not arm64's weak memory model.
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
cd "$root" || exit
source tests/packaging/checks.sh

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

sources_of() { query "kind('source file', $1)" | sed -n '/^\/\/.*\.cc$/ { s|^//||; s|:|/|; p; }'; }
mapfile -t library < <(sources_of 'deps(//mpsystem:threads + //mpsystem/services)')
promises=(tests/harness/{harness,threads,courier,ticker}.cc tests/stress/{play,scenario,scenarios_test}.cc
  tests/conformance/{concurrent,delivery,events,flow,loans,misuse,progress,quit,turns,waiting}_test.cc
  tests/shm/ordering_test.cc)

# On x86, qemu lets a load-acquire pass an earlier store-release, which arm64 forbids. That can fail
# ordering_test.cc, so each store-release gets a barrier after it.
compile_one() {
  set -o pipefail
  aarch64-linux-gnu-g++ -std=c++20 -O1 -Wall -Wextra -Werror -DMPSYSTEM_AUDITING -I. -S "$1" -o - |
    sed '/^\tstlr/a dmb ish' | aarch64-linux-gnu-as -o "$2/$1.o"
}
export -f compile_one

compile() {
  printf '%s\n' "$@" | xargs dirname | sort -u | (cd "$out" && xargs mkdir -p) &&
    printf '%s\n' "$@" | xargs -P "$(nproc)" -I{} bash -c 'compile_one "$@"' - {} "$out"
}

# link PROGRAM SOURCE...
link() {
  local sources=("${@:2}" tests/support/doctest_main.cc "${library[@]}")
  (cd "$out" && aarch64-linux-gnu-g++ -static -pthread -o "$1" "${sources[@]/%/.o}")
}

emulate() { timeout 900 qemu-aarch64 "$out/$1" "${@:2}" | tee -a "$out/log" >&2; }

expect "it compiles" "" compile "${library[@]}" "${promises[@]}" tests/support/doctest_main.cc \
  tests/shm/large_messages_test.cc
expect "it links" "" link promises "${promises[@]}"
expect "so do the large messages" "" link large tests/shm/large_messages_test.cc
for pes in 2 5; do
  MPSYSTEM_PES=$pes expect "the promises hold on $pes PEs" "" hushed emulate promises
done
# qemu-user has no seccomp and no process_vm_readv, so the cases that need them skip themselves.
expect "large messages arrive" "" hushed emulate large
sed -n 's/^SKIPPED:/SKIP arm64:/p' "$out/log" | sort -u
finish
