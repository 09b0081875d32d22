load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "one_host",
    srcs = ["one_host.cc"],
    hdrs = ["one_host.h"],
    visibility = [":__subpackages__"],
    deps = [
        "//mpsystem/engine",
        "//mpsystem/transports/shm",
    ],
)
