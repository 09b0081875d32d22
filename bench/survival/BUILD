load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "survival",
    srcs = ["survival.cc"],
    deps = [
        "//mpsystem",
        "//mpsystem/wait",
    ],
)
