load("//bazel:cc.bzl", "mp_binary", "mp_test")
load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

haskell_binary(
    name = "pools",
    testonly = True,
    srcs = glob(["*.hs"]),
    ghcopts = JOB_FLAGS + ["-O0"],
    packages = [
        "base",
        "binary",
        "containers",
        "process",
        "vector",
    ],
    deps = ["//rts/haskell:mpsystem"],
)

mp_binary(
    name = "faults.so",
    testonly = True,
    srcs = ["faults.c"],
    linkshared = True,
)

mp_test(
    name = "journal_test",
    srcs = ["journal_test.cc"],
    data = glob(["*.sample"]) + [
        ":faults.so",
        ":pools",
        "//examples/haskell:queens",
    ],
    deps = ["//tests/support:session"],
)
