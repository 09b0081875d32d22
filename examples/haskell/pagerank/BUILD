load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

# What the sequential yardstick shares.
filegroup(
    name = "sequential_parts",
    srcs = [
        "Buckets.hs",
        "Links.hs",
        "Numbering.hs",
        "Rank.hs",
        "//examples/haskell:Argument.hs",
    ],
    visibility = ["//bench/pagerank:__pkg__"],
)

haskell_binary(
    name = "pagerank",
    srcs = [
        "Main.hs",
        ":sequential_parts",
    ],
    # With the usual nursery, each new vector would cause a garbage collection.
    ghcopts = JOB_FLAGS + ["-with-rtsopts=-C0.005 -A8m"],
    packages = [
        "base",
        "bytestring",
        "containers",
        "vector",
    ],
    visibility = [
        "//bench/pagerank:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//rts/haskell:mpsystem"],
)
