load("//bazel:cc.bzl", "mp_library", "mp_test")
load("//tests/harness:job_tests.bzl", "mp_job_tests")
load(":runs.bzl", "AGAINST_MPI_RUNS", "SERVICES_RUNS")

mp_library(
    name = "support",
    testonly = True,
    hdrs = [
        "random_collective.h",
        "service_job.h",
        "spy.h",
    ],
    visibility = [
        "//tests/conformance:__pkg__",
        "//tests/simulation:__pkg__",
    ],
    deps = [
        "//mpsystem/services",
        "//tests/harness:forwarder",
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
        "disagreement_test.cc",
        "dispatcher_test.cc",
        "groups_test.cc",
    ],
    runs = SERVICES_RUNS,
    deps = [":support"],
)

mp_job_tests(
    name = "against_mpi",
    srcs = ["against_mpi_test.cc"],
    runs = AGAINST_MPI_RUNS,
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
