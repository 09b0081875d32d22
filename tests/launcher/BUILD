load("//bazel:cc.bzl", "mp_test")

mp_test(
    name = "launcher_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//tests/support:expect",
        "//tests/support:job",
    ],
)
