load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//bazel:cc.bzl", "mp_test")
load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

exports_files(
    ["Check.hs"],
    visibility = [":__subpackages__"],
)

haskell_binary(
    name = "cases",
    testonly = True,
    srcs = glob(["*.hs"]),
    # -T lets the cases read the heap's size.
    ghcopts = JOB_FLAGS + [
        "-O0",
        "-with-rtsopts=-C0.005 -T",
    ],
    packages = [
        "array",
        "base",
        "binary",
        "bytestring",
        "containers",
        "text",
        "unix",
        "vector",
    ],
    deps = ["//rts/haskell:mpsystem"],
)

mp_test(
    name = "haskell_test",
    srcs = [
        "clique_test.cc",
        "examples_test.cc",
        "library_test.cc",
    ],
    data = [
        ":cases",
        "//:LICENSE",
        "//bench/haskell:sequential",
        "//examples/haskell:clique",
        "//examples/haskell:kmeans",
        "//examples/haskell:pipeline",
        "//examples/haskell:queens",
        "//examples/haskell:sumeuler",
        "//examples/haskell:tour",
        "//examples/haskell:uts",
        "//examples/haskell:wordfreq",
        "//rts/c:mpsystem_c.h",
    ],
    deps = [
        "//tests/support:expect",
        "//tests/support:session",
    ],
)

sh_test(
    name = "cabal_test",
    srcs = ["cabal_test.sh"],
    args = ["$(rootpath //packaging:tarball)"],
    data = [
        "//docs:tutorials/haskell.md",
        "//examples/haskell:first",
        "//packaging:tarball",
        "//rts/haskell:cabal_package",
        "//tests/packaging:checks",
    ],
)
