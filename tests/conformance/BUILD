load("//bazel:cc.bzl", "mp_library")
load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")

# Public, so that a backend from elsewhere can run them: see docs/backends.md.
mp_library(
    name = "promises",
    testonly = True,
    srcs = [
        "delivery_test.cc",
        "flow_test.cc",
        "misuse_test.cc",
        "quit_test.cc",
        "waiting_test.cc",
    ],
    visibility = ["//visibility:public"],
    deps = [":suite"],
    alwayslink = True,
)

mp_library(
    name = "suite",
    testonly = True,
    hdrs = ["suite.h"],
    deps = [
        "//tests/harness",
        "//tests/harness:traffic",
    ],
)

mp_job_tests(
    name = "conformance",
    runs = [
        on("threads", [1, 2, 3, 8]),
        on("hybrid", [1, 2, 3, 8]),
        on("hybrid", [4], "two_hosts"),
        on("hybrid", [2], "tcp"),
        on("mpi", [1, 2, 3, 8]),
        on("mpi", [4], "two_hosts"),
        on("mpi", [3], "tcp"),
    ],
    deps = [":promises"],
)

mp_job_tests(
    name = "fallback",
    srcs = ["fallback_test.cc"],
    runs = [
        on("hybrid", [3]),
        on("hybrid", [4], "two_hosts"),
    ],
    deps = [":suite"],
)

mp_library(
    name = "relay_backend",
    testonly = True,
    srcs = ["relay_backend.cc"],
    deps = ["//mpsystem"],
    alwayslink = True,
)

mp_job_tests(
    name = "outside",
    runs = [on("relay", [2])],
    deps = [
        ":relay_backend",
        "//tests/conformance:promises",
    ],
)
