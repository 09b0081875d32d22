load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "hello",
    srcs = ["hello.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//mpsystem"],
)
