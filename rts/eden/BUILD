load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "bytes",
    srcs = ["bytes.cc"],
    hdrs = ["mpsystem_eden.h"],
    visibility = ["//visibility:public"],
    deps = [":adapter"],
)

mp_library(
    name = "words",
    srcs = ["words.cc"],
    hdrs = ["mpsystem_eden_words.h"],
    visibility = ["//visibility:public"],
    deps = [":adapter"],
)

mp_library(
    name = "adapter",
    srcs = [
        "adapter.cc",
        "malloc_tuning.cc",
        "malloc_tuning.h",
        "opcodes.h",
        "pe_count.cc",
        "pe_count.h",
        "starvation.cc",
    ],
    hdrs = [
        "adapter.h",
        "starvation.h",
    ],
    deps = [
        "//mpsystem",
        "//mpsystem/base",
        "//mpsystem/engine",
    ],
)

exports_files(
    ["mpsystem_eden.h"],
    visibility = ["//bench/core:__pkg__"],
)
