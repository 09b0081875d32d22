load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "bootstrap",
    srcs = ["bootstrap.cc"],
    hdrs = ["bootstrap.h"],
    visibility = ["//mpsystem:__pkg__"],
    deps = [
        "//mpsystem/base",
        "//mpsystem/shm",
    ],
)
