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

[haskell_binary(
    name = name,
    srcs = sources,
    ghcopts = JOB_FLAGS,
    packages = [
        "base",
        "binary",
        "bytestring",
        "containers",
        "text",
    ],
    deps = ["//rts/haskell:mpsystem"],
) for name, sources in {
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
    "wordfreq": ["WordFreq.hs"],
}.items()]
