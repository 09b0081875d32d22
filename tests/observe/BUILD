load("//bazel:cc.bzl", "mp_binary", "mp_library", "mp_test")
load("//bazel:haskell.bzl", "JOB_FLAGS", "haskell_binary")

mp_library(
    name = "trace",
    testonly = True,
    srcs = ["trace.cc"],
    hdrs = ["trace.h"],
    deps = ["//mpsystem:interface"],
)

mp_test(
    name = "threads_test",
    srcs = [
        "observed.cc",
        "observed.h",
        "threads_test.cc",
        "work_test.cc",
    ],
    tags = ["sanitize"],
    deps = [
        ":trace",
        "//mpsystem:threads",
        "//mpsystem/observe",
        "//mpsystem/work",
    ],
)

mp_binary(
    name = "ring",
    testonly = True,
    srcs = ["ring.cc"],
    deps = [
        "//examples/backend:sockets",
        "//mpsystem",
    ],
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

mp_binary(
    name = "marker",
    testonly = True,
    srcs = ["marker.c"],
    deps = ["//rts/c"],
)

haskell_binary(
    name = "tasks",
    testonly = True,
    srcs = [
        "Tasks.hs",
        "//rts/haskell:src/MPSystem/ProgressLog.hs",
    ],
    ghcopts = JOB_FLAGS + ["-O0"],
    deps = ["//rts/haskell:mpsystem"],
)

mp_test(
    name = "runtimes_test",
    srcs = ["runtimes_test.cc"],
    data = [
        ":marker",
        ":tasks",
    ],
    deps = [
        ":trace",
        "//tests/support:session",
    ],
)
