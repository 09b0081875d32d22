load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "squares",
    srcs = ["squares.c"],
    visibility = ["//tests/eden:__pkg__"],
    deps = ["//rts/eden:bytes"],
)
