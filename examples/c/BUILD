load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "token",
    srcs = ["token.c"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//rts/c"],
)

mp_binary(
    name = "event_loop",
    srcs = ["event_loop.c"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//rts/c"],
)

mp_binary(
    name = "c_farm",
    srcs = ["farm.c"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//rts/c"],
)
