"""Finds the ghc that the user's shell would, since actions are given a fixed PATH."""

# A GHC that is not the system's has its libraries in cabal's store. The version is there so that
# another compiler at the same path rebuilds all.
_DESCRIBE = r"""
ghc=$(command -v ghc) || exit 0
version=$(ghc --numeric-version)
printf '# GHC %s\nPATH=%q:$PATH\n' "$version" "${ghc%/*}"
packages=${GHC_PACKAGE_PATH-}
[[ $packages || $ghc == /usr/bin/ghc ]] ||
  for store in "${CABAL_DIR:-$HOME/.cabal}"/store "${XDG_STATE_HOME:-$HOME/.local/state}"/cabal/store; do
    for database in "$store/ghc-$version"{,-*}/package.db; do
      [[ ! -d $database ]] || packages+=$database:
    done
  done
[[ ! $packages ]] || printf 'export GHC_PACKAGE_PATH=%q\n' "$packages"
"""

def _ghc_repository(ctx):
    described = ctx.execute(["bash", "-c", _DESCRIBE])
    if described.return_code != 0:
        fail("cannot ask ghc for its version: " + described.stderr)
    ctx.file("environment.sh", described.stdout, executable = False)
    ctx.file("BUILD", 'exports_files(["environment.sh"])\n')

ghc_repository = repository_rule(
    doc = "Gives environment.sh, for actions to source. It is empty if there is no ghc.",
    implementation = _ghc_repository,
    environ = ["PATH", "GHC_PACKAGE_PATH", "CABAL_DIR"],
    local = True,
)
