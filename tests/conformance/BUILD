load("//bazel:cc.bzl", "mp_library")
load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")
load(":runs.bzl", "CONFORMANCE_RUNS", "FALLBACK_RUNS", "MANY_SENDERS_RUNS", "THREADING_RUNS")

# Public, so that a backend from elsewhere can run them: see docs/backends.md.
mp_library(
    name = "promises",
    testonly = True,
    srcs = [
        "delivery_test.cc",
        "events_test.cc",
        "flow_test.cc",
        "loans_test.cc",
        "misuse_test.cc",
        "quit_test.cc",
        "waiting_test.cc",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":suite",
        ":turns",
    ],
    alwayslink = True,
)

mp_library(
    name = "turns",
    testonly = True,
    srcs = ["turns_test.cc"],
    deps = [":suite"],
    alwayslink = True,
)

mp_library(
    name = "suite",
    testonly = True,
    hdrs = ["suite.h"],
    visibility = ["//tests/tcp:__pkg__"],
    deps = [
        "//tests/harness",
        "//tests/harness:traffic",
    ],
)

mp_job_tests(
    name = "conformance",
    runs = CONFORMANCE_RUNS,
    deps = [":promises"],
)

mp_job_tests(
    name = "many_senders",
    runs = MANY_SENDERS_RUNS,
    deps = [":turns"],
)

mp_job_tests(
    name = "threading",
    srcs = [
        "concurrent_test.cc",
        "progress_test.cc",
        "threads_apart_test.cc",
    ],
    runs = THREADING_RUNS,
    deps = [
        ":suite",
        "//tests/services:support",
    ],
)

mp_job_tests(
    name = "fallback",
    srcs = ["fallback_test.cc"],
    runs = FALLBACK_RUNS,
    deps = [":suite"],
)

mp_job_tests(
    name = "outside",
    runs = [on(
        "sockets",
        [
            1,
            3,
        ],
    )],
    deps = [
        "//examples/backend:sockets",
        "//tests/conformance:promises",
    ],
)

mp_job_tests(
    name = "outside_threading",
    runs = [on(
        "sockets",
        [3],
    )],
    deps = [
        ":threading_cases",
        "//examples/backend:sockets",
    ],
)
