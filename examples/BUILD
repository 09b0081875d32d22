load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "hello",
    srcs = ["hello.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//mpsystem"],
)

mp_binary(
    name = "farm",
    srcs = ["farm.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//mpsystem"],
)
