# shellcheck shell=bash
# What the project's commands share: installing Debian packages and calling Bazel. Everything that
# it says goes to standard error, and it leaves standard input and the working directory alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# Prints, for example, "debian 12".
system_name() {
  # shellcheck source=/dev/null
  (source /etc/os-release 2>/dev/null && echo "${ID-} ${VERSION_ID-}") || uname
}

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@")
  ((EUID == 0)) || command=(sudo "${command[@]}")
  "${command[@]}" </dev/null >/dev/null
}

# need_packages PACKAGE...: installs those that are missing. On another system it can only name them.
need_packages() {
  if [[ $(system_name) != debian* ]]; then
    say "this is not Debian, so install the equivalents of these packages yourself: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "there is no sudo here; as root, run: apt-get install ${missing[*]}"
  say "installing Debian packages: ${missing[*]}"
  apt_get update || say "apt-get update failed; trying the package lists that are here"
  apt_get install --yes --no-install-recommends "${missing[@]}" ||
    die "could not install: ${missing[*]}"
}

# need_build_packages [PACKAGE...]: what the C++ library and programs need, and any others given.
need_build_packages() {
  local packages=(g++ help2man libcli11-dev libssl-dev nlohmann-json3-dev)
  command -v bazel >/dev/null || packages+=(bazel-bootstrap)
  case ${MPSYSTEM_MPI:-mpich} in
    mpich) packages+=(mpich libmpich-dev) ;;
    openmpi) packages+=(openmpi-bin libopenmpi-dev) ;;
  esac
  need_packages "${packages[@]}" "$@"
  command -v bazel >/dev/null || die "bazel is not on PATH"
}

# GHC, and the libraries of the Haskell package, its examples and its benchmarks.
need_haskell() {
  local libraries=(async cassava cryptohash-sha1 parallel primitive unicode-data unicode-transforms vector)
  local packages
  case $(command -v ghc) in
    '' | /usr/bin/ghc | /bin/ghc)
      mapfile -t packages < <(printf 'libghc-%s-dev\n' "${libraries[@]}")
      need_packages ghc "${packages[@]}"
      ;;
    *) say "using $(command -v ghc); if it lacks a library, run: cabal install --lib ${libraries[*]}" ;;
  esac
}

# run_bazel COMMAND ARGUMENT...: Bazel, in this checkout.
run_bazel() {
  local verb=$1 options=()
  shift
  # Bazel 7 prefers MODULE.bazel, which needs the network. WORKSPACE does not.
  [[ $(bazel --version) != "bazel 7."* ]] || options+=(--noenable_bzlmod)
  [[ ! $verb =~ ^(build|test)$ || ! ${WARNINGS_AS_ERRORS-} ]] || options+=(--config=strict)
  (cd "$root" && exec bazel "$verb" "${options[@]}" "$@" </dev/null)
}

query() { run_bazel query --noshow_progress --noshow_loading_progress "$@"; }

# build TARGET...: an optimised build.
build() { run_bazel build --show_result=0 "$@" >&2; }

# built //PACKAGE:NAME: prints the path of a program or file that `build` has made.
built() {
  local path=${1#//}
  echo "$root/bazel-bin/${path/://}"
}

# For scripts/mprun. bazel-bin follows the last build's configuration, so it gets a copy. Bazel is
# heard only if it fails, since this may be the start of a job.
build_mprun() {
  local log copy=$root/.cache/mprun
  [[ ! -t 2 ]] || say "building mprun"
  log=$(build //tools/mprun 2>&1) || die "cannot build mprun: $log"
  install -D "$(built //tools/mprun:mprun)" "$copy.$BASHPID" && mv -f "$copy.$BASHPID" "$copy"
}

# Prints the files that git does not ignore, committed or not, each followed by a NUL.
project_files() (
  cd "$root" || return
  git ls-files -z --cached --others --exclude-standard | while IFS= read -rd '' file; do
    [[ ! -f $file ]] || printf '%s\0' "$file"
  done
)
