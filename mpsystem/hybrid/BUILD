load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "hybrid",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//mpsystem:__pkg__"],
    deps = [
        "//mpsystem/mpi",
        "//mpsystem/shm",
    ],
)
