load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "local",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//mpsystem:__pkg__"],
    deps = [
        "//mpsystem/base",
        "//mpsystem/launcher",
        "//mpsystem/os",
        "//mpsystem/shm",
    ],
)
