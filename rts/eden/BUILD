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
        "opcodes.h",
        "pe_count.cc",
        "pe_count.h",
        "send_queues.cc",
        "send_queues.h",
    ],
    hdrs = ["adapter.h"],
    deps = [
        "//mpsystem",
        "//mpsystem/core:message_queue",
        "//mpsystem/core:report",
    ],
)

exports_files(
    ["mpsystem_eden.h"],
    visibility = ["//bench/core:__pkg__"],
)
