load("//bazel:cc.bzl", "mp_binary")

# Installed as mpsystem-doctor.
mp_binary(
    name = "doctor",
    srcs = [
        "doctor.cc",
        "report.cc",
        "report.h",
    ],
    # All that is timed lies in the library, and CLI11 and the JSON library are slow to optimise.
    copts = ["-O0"],
    visibility = ["//visibility:public"],
    deps = [
        "//mpsystem",
        "//mpsystem/services",
    ],
)
