load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "one_host",
    srcs = ["group.cc"],
    hdrs = [
        "group.h",
        "one_host.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        "//mpsystem/engine",
        "//mpsystem/transports/shm",
    ],
)
