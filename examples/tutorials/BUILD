load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "where",
    srcs = ["where.c"],
    deps = ["//rts/c"],
)
