"""The backends, numbers of PEs, layouts and parts that each suite runs on."""

load("//tests/harness:job_tests.bzl", "on")

CONFORMANCE_RUNS = [
    on("threads", [1, 2, 3, 8]),
    on("hybrid", [1, 2, 3, 8]),
    on("hybrid", [4], "two_hosts"),
    on("hybrid", [2], "tcp"),
    on("local", [1, 2, 3, 8]),
    on("mpi", [1, 2, 3, 8]),
    on("mpi", [4], "two_hosts"),
    on("mpi", [3], "tcp"),
    on("threads", [3], "one_host", "concurrent"),
    on("hybrid", [3], "two_hosts", "concurrent"),
    on("hybrid", [3], "two_hosts", "traced"),
]

MANY_SENDERS_RUNS = [
    on("threads", [66]),
    on("local", [66]),
    on("hybrid", [12], "six_hosts"),
    on("mpi", [12]),
]

THREADING_RUNS = [
    on("threads", [1, 3]),
    on("hybrid", [4], "two_hosts"),
    on("hybrid", [2], "tcp"),
    on("local", [3]),
    on("mpi", [4]),
]

FALLBACK_RUNS = [
    on("hybrid", [3]),
    on("hybrid", [4], "two_hosts"),
]
