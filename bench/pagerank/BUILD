load("//bazel:haskell.bzl", "haskell_binary")

haskell_binary(
    name = "sequential",
    srcs = [
        "Sequential.hs",
        "//examples/haskell/pagerank:sequential_parts",
    ],
    ghcopts = ["-with-rtsopts=-A8m"],
    packages = [
        "base",
        "bytestring",
        "containers",
        "vector",
    ],
)

# All that `run` starts.
filegroup(
    name = "programs",
    srcs = [
        ":sequential",
        "//examples/haskell/pagerank",
    ],
)
