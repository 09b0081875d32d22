load("//bazel:cc.bzl", "mp_binary", "mp_library", "mp_test")

mp_library(
    name = "trace",
    testonly = True,
    srcs = ["trace.cc"],
    hdrs = ["trace.h"],
    deps = ["//mpsystem:interface"],
)

mp_test(
    name = "threads_test",
    srcs = ["threads_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":trace",
        "//mpsystem:threads",
        "//mpsystem/observe",
    ],
)

mp_binary(
    name = "ring",
    testonly = True,
    srcs = ["ring.cc"],
    deps = ["//mpsystem"],
)

mp_test(
    name = "jobs_test",
    srcs = ["jobs_test.cc"],
    data = [
        ":ring",
        "//examples/eden:squares",
        "//examples/haskell:sumeuler",
    ],
    deps = [
        ":trace",
        "//tests/support:expect",
        "//tests/support:job",
    ],
)
