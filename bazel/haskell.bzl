"""Rules for the ghc on PATH. Only their actions call it, so the rest builds without GHC."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

HaskellPackageInfo = provider(
    "A compiled Haskell package.",
    fields = {
        "name": "the package's name",
        "folder": "holds the interface files, the archive and a package database, db",
    },
)

_GHC_FLAGS = ["-v0", "-O", "-Wall", "-split-sections", "-package-env=-", "-no-user-package-db"]

# What a program that uses //rts/haskell needs; docs/haskell.md says why.
JOB_FLAGS = ["-threaded", "-fno-omit-yields", "-rtsopts", "-with-rtsopts=-C0.005"]

# By name, GHC may take a package's private sublibrary for it, as 9.10 does with vector's.
_USE_PACKAGES = """
ids=()
for package in %s; do
  ids+=($(ghc-pkg field --no-user-package-db --simple-output "$package" id | head -n 1))
done
ghc() { command ghc -hide-all-packages "${ids[@]/#/-package-id=}" "$@"; }
"""

# Arguments: the output folder, the package's name and its exposed modules, then those of ghc.
_MAKE_PACKAGE = """
set -eu
out=$1 name=$2 modules=$3
shift 3
ghc --make -this-unit-id "$name" -outputdir "$out" "$@"
find "$out" -name '*.o' | sort | xargs ar qcsD "$out/libHS$name.a"
find "$out" -name '*.o' -delete
mkdir "$out/db"
cat >"$out/db/$name.conf" <<END
name: $name
version: 0
id: $name
key: $name
exposed: True
exposed-modules: $modules
import-dirs: \\${pkgroot}
library-dirs: \\${pkgroot}
hs-libraries: HS$name
depends: ${ids[*]}
END
ghc-pkg recache -v0 --package-db "$out/db"
"""

def _ghc_flags(ctx):
    return _GHC_FLAGS + (["-Werror"] if ctx.var.get("mpsystem_strict") else []) + ctx.attr.ghcopts

def _run_with_ghc(ctx, command, inputs, **arguments):
    environment = ctx.files._ghc_environment
    ctx.actions.run_shell(
        command = "".join(["source {}\n".format(file.path) for file in environment]) +
                  _USE_PACKAGES % " ".join(ctx.attr.packages) + command,
        inputs = inputs + environment,
        use_default_shell_env = True,
        **arguments
    )

def _cc_info(ctx):
    return cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])

def _haskell_library(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name + ".package")
    cc_info = _cc_info(ctx)
    c = cc_info.compilation_context
    _run_with_ghc(
        ctx,
        mnemonic = "GhcPackage",
        command = _MAKE_PACKAGE,
        arguments = [folder.path, ctx.label.name, " ".join(ctx.attr.exposed_modules)] +
                    _ghc_flags(ctx) +
                    ["-I" + path for path in c.system_includes.to_list() + c.includes.to_list()] +
                    [source.path for source in ctx.files.srcs],
        inputs = ctx.files.srcs + [header for dep in ctx.attr.deps for header in dep[CcInfo].compilation_context.direct_headers],
        outputs = [folder],
    )
    return [
        DefaultInfo(files = depset([folder])),
        HaskellPackageInfo(name = ctx.label.name, folder = folder),
        cc_info,
    ]

def _cc_link_inputs(ctx):
    """The archives, in link order, and the linker flags of the C and C++ dependencies."""
    archives, flags = [], ["-lstdc++"]
    for linker_input in _cc_info(ctx).linking_context.linker_inputs.to_list():
        archives += [library.pic_static_library or library.static_library for library in linker_input.libraries]
        flags += linker_input.user_link_flags
    return archives, flags

def _haskell_binary(ctx):
    packages = [dep[HaskellPackageInfo] for dep in ctx.attr.deps]
    folders = [package.folder for package in packages]
    flags = _ghc_flags(ctx)
    for package in packages:
        flags += ["-package-db={}/db".format(package.folder.path), "-package=" + package.name]

    # Two actions, so that a change in C++ only links again.
    objects = ctx.actions.declare_directory(ctx.label.name + ".objects")
    _run_with_ghc(
        ctx,
        mnemonic = "GhcCompile",
        command = 'ghc --make -no-link "$@"',
        arguments = flags + ["-outputdir", objects.path] + [source.path for source in ctx.files.srcs],
        inputs = ctx.files.srcs + folders,
        outputs = [objects],
    )

    program = ctx.actions.declare_file(ctx.label.name)
    archives, link_flags = _cc_link_inputs(ctx)
    _run_with_ghc(
        ctx,
        mnemonic = "GhcLink",
        command = """ghc $(find "$1"/ -name '*.o' | sort) "${@:2}" """,
        arguments = [objects.path, "-o", program.path] + flags +
                    ["-optl" + flag for flag in [archive.path for archive in archives] + link_flags],
        inputs = [objects] + folders + archives,
        outputs = [program],
    )
    return [DefaultInfo(executable = program)]

_ATTRIBUTES = {
    "srcs": attr.label_list(allow_files = [".hs"]),
    "packages": attr.string_list(default = ["base"], doc = "The installed packages that it uses."),
    "ghcopts": attr.string_list(),
    "_ghc_environment": attr.label(default = "//bazel:ghc_environment"),
}

haskell_library = rule(
    doc = "A GHC package named after the target, over C or C++ libraries.",
    implementation = _haskell_library,
    attrs = dict(
        _ATTRIBUTES,
        deps = attr.label_list(providers = [CcInfo]),
        exposed_modules = attr.string_list(mandatory = True),
    ),
)

haskell_binary = rule(
    doc = "A program. One of its sources is the module Main.",
    implementation = _haskell_binary,
    attrs = dict(_ATTRIBUTES, deps = attr.label_list(providers = [HaskellPackageInfo])),
    executable = True,
)
