load("//bazel:cc.bzl", "mp_binary", "mp_library")

mp_library(
    name = "report",
    srcs = ["report.cc"],
    hdrs = ["report.h"],
    # Printing one report is not worth the optimiser's time on the JSON library.
    copts = ["-O0"],
    deps = ["//mpsystem/services"],
)

# Installed as mpsystem-doctor.
mp_binary(
    name = "doctor",
    srcs = ["doctor.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":report",
        "//mpsystem",
        "//mpsystem/services",
    ],
)
