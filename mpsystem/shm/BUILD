load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "shm",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//mpsystem/hybrid:__pkg__",
        "//mpsystem/local:__pkg__",
        "//mpsystem/threads:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//mpsystem/core"],
)
