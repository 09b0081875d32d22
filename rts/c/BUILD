load("//bazel:cc.bzl", "mp_library")

exports_files(["mpsystem_c.h"])

mp_library(
    name = "c",
    srcs = [
        "job.h",
        "loans.cc",
        "mpsystem_c.cc",
    ],
    hdrs = ["mpsystem_c.h"],
    # Users write <mpsystem_c.h>, here as after an install.
    includes = ["."],
    visibility = ["//visibility:public"],
    deps = ["//mpsystem"],
)
