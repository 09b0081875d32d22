load("//bazel:cc.bzl", "mp_binary", "mp_test")

mp_binary(
    name = "checks",
    testonly = True,
    srcs = ["checks.c"],
    deps = ["//rts/c"],
)

mp_test(
    name = "c_test",
    srcs = ["c_test.cc"],
    data = [
        ":checks",
        "//examples/c:token",
    ],
    deps = ["//tests/support:expect"],
)
