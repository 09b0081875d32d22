# shellcheck shell=bash
# What the shell tests share. Each check prints a line that starts with PASS or FAIL.

export UCX_NET_DEVICES=lo HYDRA_IFACE=lo FI_TCP_IFACE=lo OMPI_MCA_{oob,btl}_tcp_if_include=lo
failures=0

# expect NAME OUTPUT COMMAND...: the command succeeds and prints exactly OUTPUT.
expect() {
  local name=$1 wanted=$2 got
  shift 2
  if got=$("$@") && [[ $got == "$wanted" ]]; then
    echo "PASS $name"
  else
    printf 'FAIL %s\n  wanted: %s\n  got:    %s\n' "$name" "$wanted" "$got"
    failures=$((failures + 1))
  fi
}

# refuses NAME MESSAGE COMMAND...: the command fails, and what it says includes MESSAGE.
refuses() {
  local name=$1 message=$2
  shift 2
  expect "$name" "" says_and_fails "$message" "$@"
}

says_and_fails() {
  local message=$1 said
  shift
  ! said=$("$@" 2>&1) && [[ $said == *"$message"* ]] && return
  echo "$said"
  return 1
}

# Shows what a command said on standard error only if it fails. A Bazel server must not inherit 3,
# or the caller would wait for it to end.
hushed() {
  local said
  { said=$("$@" 2>&1 >&3 3>&-); } 3>&1 || ! echo "$said" >&2
}

# follow TUTORIAL HOME: does what the page says, from this folder. HOME/mpsystem holds the install.
follow() {
  local script
  script=$(awk -f "$TEST_SRCDIR/$TEST_WORKSPACE/tests/packaging/tutorial.awk" "$TEST_SRCDIR/$TEST_WORKSPACE/$1") &&
    HOME=$2 timeout 280 env -u PKG_CONFIG_PATH bash -c "$script" </dev/null
}

finish() { exit $((failures > 0)); }
