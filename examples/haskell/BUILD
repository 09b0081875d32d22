load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

package(default_visibility = [
    "//bench/haskell:__pkg__",
    "//tests:__subpackages__",
])

# A cabal package, which a test builds against the installed library.
filegroup(
    name = "first",
    srcs = glob(["first/*"]),
)

filegroup(
    name = "lloyd",
    srcs = [
        "Argument.hs",
        "Lloyd.hs",
        "Points.hs",
        "Rows.hs",
        "Table.hs",
    ],
)

filegroup(
    name = "uts_tree",
    srcs = [
        "Argument.hs",
        "UtsTree.hs",
    ],
)

[haskell_binary(
    name = name,
    srcs = sources,
    ghcopts = JOB_FLAGS,
    packages = [
        "base",
        "binary",
        "bytestring",
        "cassava",
        "containers",
        "cryptohash-sha1",
        "text",
        "vector",
    ] + ([
        "unicode-data",
        "unicode-transforms",
    ] if name == "wordfreq" else []),
    deps = ["//rts/haskell:mpsystem"],
) for name, sources in {
    "clique": [
        "Argument.hs",
        "Clique.hs",
        "Dimacs.hs",
    ],
    "kmeans": [
        "KMeans.hs",
        ":lloyd",
    ],
    "pipeline": [
        "Argument.hs",
        "Pipeline.hs",
    ],
    "queens": [
        "Argument.hs",
        "Queens.hs",
    ],
    "sumeuler": [
        "Argument.hs",
        "SumEuler.hs",
    ],
    "tour": ["Tour.hs"],
    "uts": [
        "Uts.hs",
        ":uts_tree",
    ],
    "wordfreq": ["WordFreq.hs"],
}.items()]
