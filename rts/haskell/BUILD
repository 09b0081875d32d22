load("//bazel:haskell.bzl", "haskell_library")

haskell_library(
    name = "mpsystem",
    srcs = glob(["src/**/*.hs"]),
    exposed_modules = [
        "MPSystem",
        "MPSystem.Array",
        "MPSystem.Best",
        "MPSystem.Collective",
        "MPSystem.Constraint",
        "MPSystem.Control",
        "MPSystem.Distributed",
        "MPSystem.Exact",
        "MPSystem.Observe",
        "MPSystem.Pool",
        "MPSystem.Progress",
        "MPSystem.Shuffle",
        "MPSystem.Stealing",
        "MPSystem.Survival",
        "MPSystem.Tasks",
        "MPSystem.Team",
    ],
    ghcopts = ["-fno-omit-yields"],
    packages = [
        "array",
        "async",
        "base",
        "binary",
        "bytestring",
        "containers",
        "cryptohash-sha1",
        "deepseq",
        "primitive",
        "stm",
        "text",
        "unix",
        "vector",
    ],
    visibility = ["//visibility:public"],
    deps = ["//rts/c"],
)

exports_files(
    ["src/MPSystem/ProgressLog.hs"],
    visibility = ["//tests/observe:__pkg__"],
)

filegroup(
    name = "cabal_package",
    srcs = [
        "configure",
        "mpsystem.cabal",
    ] + glob(["src/**/*.hs"]),
    visibility = ["//tests/haskell:__pkg__"],
)
