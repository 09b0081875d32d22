load("//bazel:cc.bzl", "mp_library")

# The abstract interface alone: all that services and wrappers may depend on.
mp_library(
    name = "interface",
    srcs = [
        "error.cc",
        "mpsystem.cc",
    ],
    hdrs = [
        "error.h",
        "mpsystem.h",
        "options.h",
        "types.h",
    ],
    visibility = ["//visibility:public"],
)
