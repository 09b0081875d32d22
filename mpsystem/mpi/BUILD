load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "mpi",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = ["//mpsystem/hybrid:__pkg__"],
    deps = [
        "//mpsystem/core",
        "//mpsystem/core:settings",
        "//mpsystem/net",
        "@mpi",
    ],
)
