load("//bazel:cc.bzl", "mp_library", "mp_test")
load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")

mp_library(
    name = "bare_port",
    hdrs = ["bare_port.h"],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = ["//mpsystem/traffic"],
)

mp_test(
    name = "parts_test",
    srcs = [
        "inflow_test.cc",
        "switchboard_test.cc",
    ],
    tags = ["sanitize"],
    deps = [
        ":bare_port",
        "//mpsystem/transports/tcp",
        "//tests/harness:traffic",
    ],
)

mp_job_tests(
    name = "jobs",
    srcs = [
        "footprint_test.cc",
        "links_test.cc",
    ],
    runs = [on(
        "tcp",
        [6],
        "six_hosts",
    )],
    deps = ["//tests/conformance:suite"],
)
