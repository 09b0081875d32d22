#!/usr/bin/env bash
# Usage: check.sh MODEL holds|ASSERTION -DNAME=VALUE...
# Searches every state of a Promela model with spin. `holds` expects no deadlock and no failed
# assertion. Otherwise it expects ASSERTION to fail, and prints the sends and receives that lead there.
set -euo pipefail

model=$(realpath "$1") expected=$2
shift 2
scratch=$(mktemp -d "${TEST_TMPDIR:-/tmp}/model.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cp "$model" "$scratch/model.pml"
cd "$scratch"

spin "$@" -a model.pml
cc -O1 -w -DSAFETY -DCOLLAPSE -DMEMLIM=8192 -o pan pan.c
options=(-n -w22)
[[ $expected == holds ]] || options+=(-E) # a deadlock must not be found first
./pan "${options[@]}" | tee report

if [[ $expected == holds ]]; then
  grep -q 'errors: 0$' report
  # A search that runs out of depth or memory also reports no error.
  if grep -qE 'Search not completed|search depth too small' report; then exit 1; fi
else
  grep -qF "assertion violated ($expected)" report
  spin "$@" -t -s -r model.pml | grep -E 'Send|Recv|Error'
fi
