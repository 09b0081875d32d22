load("//bazel:haskell.bzl", "haskell_binary")

haskell_binary(
    name = "sequential",
    srcs = ["Sequential.hs"],
)

# So that building this package builds all that `run` starts.
filegroup(
    name = "examples",
    srcs = [
        "//examples/haskell:pipeline",
        "//examples/haskell:sumeuler",
    ],
)
