load("//bazel:cc.bzl", "mp_library", "mp_test")
load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")

mp_library(
    name = "support",
    testonly = True,
    hdrs = ["service_job.h"],
    deps = [
        "//mpsystem/services",
        "//tests/harness:traffic",
    ],
)

mp_job_tests(
    name = "services",
    srcs = [
        "active_messages_test.cc",
        "channel_test.cc",
        "collectives_test.cc",
        "departure_test.cc",
        "dispatcher_test.cc",
    ],
    runs = [
        on(
            "threads",
            [
                1,
                2,
                3,
                8,
                11,
            ],
        ),
        on(
            "hybrid",
            [
                1,
                2,
                3,
            ],
        ),
        on(
            "hybrid",
            [5],
            "two_hosts",
        ),
        on(
            "mpi",
            [3],
        ),
        on(
            "mpi",
            [2],
            "tcp",
        ),
    ],
    deps = [":support"],
)

mp_job_tests(
    name = "against_mpi",
    srcs = ["against_mpi_test.cc"],
    runs = [
        on(
            "hybrid",
            [
                1,
                2,
                3,
            ],
        ),
        on(
            "hybrid",
            [5],
            "two_hosts",
        ),
        on(
            "mpi",
            [2],
        ),
    ],
    deps = [
        ":support",
        "@mpi",
    ],
)

mp_test(
    name = "units",
    srcs = [
        "edge_list_test.cc",
        "layout_test.cc",
    ],
    tags = ["sanitize"],
    deps = [
        "//examples/services:edge_list",
        "//mpsystem/services",
        "//tests/support:expect",
    ],
)

mp_test(
    name = "programs",
    srcs = ["programs_test.cc"],
    data = [
        "//examples/services:bfs",
        "//examples/services:heat",
        "//tools/doctor",
    ],
    deps = [
        "//tests/harness:traffic",
        "//tests/support:expect",
        "//tests/support:job",
    ],
)
