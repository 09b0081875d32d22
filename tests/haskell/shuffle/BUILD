load("//bazel:cc.bzl", "mp_test")
load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

haskell_binary(
    name = "cases",
    testonly = True,
    srcs = glob(["*.hs"]) + ["//tests/haskell:Check.hs"],
    # -T lets the cases read the heap's size.
    ghcopts = JOB_FLAGS + [
        "-O0",
        "-with-rtsopts=-C0.005 -T",
    ],
    packages = [
        "base",
        "binary",
        "bytestring",
    ],
    deps = ["//rts/haskell:mpsystem"],
)

mp_test(
    name = "shuffle_test",
    srcs = ["shuffle_test.cc"],
    data = [
        ":cases",
        "//examples/haskell:collatz",
        "//examples/haskell/pagerank",
    ],
    deps = ["//tests/support:expect"],
)
