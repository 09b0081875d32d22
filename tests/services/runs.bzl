"""The backends, numbers of PEs and layouts that each suite runs on."""

load("//tests/harness:job_tests.bzl", "on")

SERVICES_RUNS = [
    on("threads", [1, 2, 3, 8]),
    on("threads", [19], long = True),
    on("hybrid", [1, 2, 3]),
    on("hybrid", [5], "two_hosts"),
    on("mpi", [3]),
    on("mpi", [2], "tcp"),
    on("tcp", [3], "two_hosts"),
]

AGAINST_MPI_RUNS = [
    on("hybrid", [1, 2, 3]),
    on("hybrid", [5], "two_hosts"),
    on("mpi", [2]),
]
