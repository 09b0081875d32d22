load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "squares",
    srcs = ["squares.c"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//rts/eden:bytes"],
)
