#!/usr/bin/env bash
# Tests what calls Bazel, and so cannot run under it: the commands in scripts/, and a Bazel project
# that depends on this one.
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
source "$root/tests/packaging/checks.sh"

scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch" || exit

run() { timeout 600 "$root/scripts/run" "$@"; }
expect "run sumeuler" 304192 hushed run -n 4 sumeuler 1000
echo "b a b" >"two words"
expect "run keeps the folder and the arguments" $'2 b\n1 a' \
  hushed run --backend mpi -n 2 wordfreq "two words"
expect "run queens" 92 hushed run -n 2 queens 8
expect "run pipeline" 65 hushed run -n 1 pipeline 10
printf '1 2\n1 3\n3 4\n' >edges
expect "run bfs" $'0 1\n1 2\n2 1' hushed run -n 2 bfs edges 1
run_doctor() { run -n 2 doctor --json | jq '.links | length'; }
expect "run doctor" 2 hushed run_doctor
refuses "run, given no such example" "no example 'sumoiler'; there are: " run -n 2 sumoiler

install_twice() {
  "$root/scripts/install" "a prefix" && "$root/scripts/install" "a prefix" &&
    PKG_CONFIG_PATH="a prefix/lib/pkgconfig" pkg-config --exists mpsystem-eden
}
expect "install, then again over it" "" hushed install_twice
refuses "install, given a file" "cannot make the folder" "$root/scripts/install" "two words"

references() {
  "$root/scripts/reference" "a reference" >/dev/null &&
    grep -q 'Joins the job' "a reference/cpp/classmpsystem_1_1MPSystem.html" &&
    grep -q workPool "a reference/haskell/MPSystem.html"
}
expect "reference, with the headers' comments" "" hushed references

# as_system NAME: what asking for two packages does there, when only "present" is installed.
as_system() (
  local name=$1
  system_name() { echo "$name"; }
  dpkg-query() { [[ $3 == present ]] && echo installed; }
  apt_get() { echo "apt-get $*"; }
  sudo() { :; }
  need_packages present absent 2>&1
)
expect "a missing Debian package is installed" "commands.sh: installing Debian packages: absent
apt-get update
apt-get install --yes --no-install-recommends absent" as_system "debian 12"
expect "another system gets a list" "commands.sh: this is not Debian, so install the equivalents \
of these packages yourself: present absent" as_system "fedora 41"

count_results() {
  printf '%s\n' "${@:2}" '[doctest] test cases: 2 | 2 passed | 0 failed | 0 skipped' >log
  printf '%s\t//:t\tlog\n' "$1" | awk -F '\t' -f "$root/scripts/lib/test_results.awk"
}
expect "each doctest case counts" $'PASS //:t\nPASS //:t' count_results PASSED
expect "a crash after the summary counts" $'PASS //:t\nPASS //:t\nFAIL //:t' count_results FAILED
expect "a skip is reported" $'SKIP //:t: why\nPASS //:t\nPASS //:t' count_results PASSED 'SKIPPED: why'

compile_by_database() (
  "$root/scripts/compile-commands" && cd "$root" || return
  mapfile -t command < <(jq -r '.[] | select(.file == "examples/hello.cc") | .arguments |
    .[:index("-MD")] + .[index("-MF") + 2:index("-o")] | .[]' compile_commands.json)
  "${command[@]:?}" -E | grep -c '^int main('
)
expect "compile_commands.json" 1 hushed compile_by_database

printf '%s\n' '<!-- from: WORKSPACE -->' '```' 'not in that file' '```' >page.md
refuses "lint, given a stale quotation" "not consecutive lines" "$root/scripts/lint" page.md
printf '%s\n' 'int half(int n) { return 0.5 * (n / 2); }' >half.c
refuses "lint, given a fault for clang-tidy" "integer-division" "$root/scripts/lint" half.c

printf '%s\n' 'cc_library(name="a")' >a.bzl
if command -v buildifier micromamba >/dev/null; then
  refuses "lint, given a fault for buildifier" "FAIL buildifier" "$root/scripts/lint" a.bzl
else
  echo "SKIP lint, given a fault for buildifier: install it or micromamba"
fi

# Intel's wrapper quotes its paths, and one under /usr gives none.
with_wrapper() {
  local prefix=$scratch/$1
  mkdir -p "$prefix"/{bin,"$2"} && ln -s "$(pkg-config --variable=includedir mpich)"/*.h "$prefix/$2" || return
  printf '#!/bin/sh\necho %q\n' "gcc ${3//PREFIX/$prefix} -lmpich" >"$prefix/bin/mpicc" && chmod +x "$prefix/bin/mpicc"
  MPSYSTEM_MPI=$prefix build //examples:hello && timeout 60 "$(built //examples:hello)"
}
expect "an mpicc that quotes" "1 PEs, whose numbers add up to 1" hushed with_wrapper intel headers "-I\"PREFIX/headers\" -L'PREFIX/bin'"
expect "an mpicc that gives no -I" "1 PEs, whose numbers add up to 1" hushed with_wrapper usr include ""

# A later GHC, with more to warn about.
with_own_ghc() {
  mkdir ghcup && printf '#!/bin/sh\nexec /usr/bin/ghc "$@" -Wmissing-import-lists -with-rtsopts=-t\n' >ghcup/ghc &&
    chmod +x ghcup/ghc && PATH=$scratch/ghcup:$PATH WARNINGS_AS_ERRORS='' run -n 1 sumeuler 10 2>&1 | grep -E -o '^32$|^<<ghc' | sort
}
expect "the ghc on PATH is used, and its warnings stop nothing" $'32\n<<ghc' with_own_ghc

# The repository is made from the working tree, so that it holds uncommitted changes too.
depend_by_git_url() (
  local template=$root/tests/packaging/bazel_project
  mkdir repository project || return
  project_files | tar -c -C "$root" --null -T - | tar -x -C repository || return
  git -C repository init -q && git -C repository add . &&
    git -C repository -c user.name=test -c user.email= commit -qm test || return

  cd project && cp "$template/BUILD.in" BUILD && cp "$root/examples/hello.cc" . || return
  sed "s|URL|file://$scratch/repository|; s|COMMIT|$(git -C ../repository rev-parse HEAD)|" \
    "$template/WORKSPACE.in" >WORKSPACE
  root=$PWD
  trap 'run_bazel clean --expunge' EXIT
  WARNINGS_AS_ERRORS='' run_bazel build //:hello &&
    timeout 120 bazel-bin/hello.runfiles/mpsystem/scripts/mprun -n 3 bazel-bin/hello
)
expect "a Bazel project that depends on a git URL" "3 PEs, whose numbers add up to 6" \
  hushed depend_by_git_url

finish
