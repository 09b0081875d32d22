load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

[haskell_binary(
    name = name,
    srcs = [
        main,
        "Yardstick.hs",
        "//examples/haskell:lloyd",
        "//examples/haskell:uts_tree",
    ],
    ghcopts = options,
    packages = more + [
        "base",
        "bytestring",
        "cassava",
        "cryptohash-sha1",
        "text",
        "vector",
    ],
    visibility = ["//tests/haskell:__pkg__"],
) for name, main, options, more in [
    ("sequential", "Sequential.hs", [], []),
    (
        "sparks",
        "Sparks.hs",
        [
            "-threaded",
            "-with-rtsopts=-N2",
        ],
        ["parallel"],
    ),
]]

haskell_binary(
    name = "transfer",
    srcs = ["Transfer.hs"],
    ghcopts = JOB_FLAGS,
    packages = [
        "base",
        "binary",
        "bytestring",
        "vector",
    ],
    deps = ["//rts/haskell:mpsystem"],
)

# All that `run` starts.
filegroup(
    name = "programs",
    srcs = [
        ":sequential",
        ":sparks",
        ":transfer",
        "//examples/haskell:kmeans",
        "//examples/haskell:pipeline",
        "//examples/haskell:queens",
        "//examples/haskell:sumeuler",
        "//examples/haskell:uts",
    ],
)
