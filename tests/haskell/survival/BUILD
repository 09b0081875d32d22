load("//bazel:cc.bzl", "mp_test")
load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

haskell_binary(
    name = "cases",
    testonly = True,
    srcs = glob(["*.hs"]) + ["//tests/haskell:Check.hs"],
    ghcopts = JOB_FLAGS + ["-O0"],
    packages = [
        "base",
        "bytestring",
        "unix",
    ],
    deps = ["//rts/haskell:mpsystem"],
)

mp_test(
    name = "survival_test",
    srcs = ["survival_test.cc"],
    data = [
        ":cases",
        "//examples/haskell:queens",
    ],
    deps = [
        "//tests/support:expect",
        "//tests/support:session",
    ],
)
