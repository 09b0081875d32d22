load("//bazel:haskell.bzl", "haskell_library")

haskell_library(
    name = "mpsystem",
    srcs = glob(["src/**/*.hs"]),
    exposed_modules = ["MPSystem"],
    ghcopts = ["-fno-omit-yields"],
    packages = [
        "base",
        "binary",
        "bytestring",
        "containers",
        "deepseq",
        "stm",
        "text",
    ],
    visibility = ["//visibility:public"],
    deps = ["//rts/c"],
)

filegroup(
    name = "cabal_package",
    srcs = ["mpsystem.cabal"] + glob(["src/**/*.hs"]),
    visibility = ["//tests/haskell:__pkg__"],
)
