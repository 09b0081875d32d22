load("//bazel:cc.bzl", "mp_binary", "mp_test")
load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")

mp_job_tests(
    name = "embed",
    srcs = ["embed_test.cc"],
    runs = [
        on(
            "hybrid",
            [
                1,
                2,
            ],
        ),
        on(
            "hybrid",
            [3],
            "two_hosts",
        ),
        on(
            "mpi",
            [2],
        ),
    ],
    deps = [
        "//mpsystem:embed",
        "//mpsystem/services",
        "@mpi",
    ],
)

mp_binary(
    name = "low_thread_level",
    testonly = True,
    srcs = ["low_thread_level.cc"],
    deps = [
        "//mpsystem:embed",
        "@mpi",
    ],
)

mp_test(
    name = "host_programs",
    srcs = ["host_programs_test.cc"],
    data = [
        ":low_thread_level",
        "//examples/services:embedded",
    ],
    deps = [
        "//tests/support:expect",
        "//tests/support:job",
    ],
)
