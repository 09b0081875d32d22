load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "mpi",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = [
        "//mpsystem:__pkg__",
        "//mpsystem/hybrid:__pkg__",
    ],
    deps = [
        "//mpsystem/base",
        "//mpsystem/core",
        "//mpsystem/net",
        "@mpi",
    ],
)
