load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "job",
    srcs = ["job.cc"],
    hdrs = ["job.h"],
    visibility = ["//mpsystem:__pkg__"],
    deps = [
        "//mpsystem/core:settings",
        "//mpsystem/shm",
    ],
)
