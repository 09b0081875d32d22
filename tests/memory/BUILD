load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")

mp_job_tests(
    name = "memory",
    srcs = ["memory_test.cc"],
    runs = [
        on(
            "hybrid",
            [2],
        ),
        on(
            "mpi",
            [2],
            long = True,
        ),
    ],
    deps = ["//tests/harness:traffic"],
)
