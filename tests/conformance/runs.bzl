"""The backends, numbers of PEs, layouts and parts that each suite runs on."""

load("//tests/harness:job_tests.bzl", "on")

CONFORMANCE_RUNS = [
    on("threads", [1, 2, 3, 8]),
    on("hybrid", [1, 2, 3, 8]),
    on("hybrid", [4], "two_hosts"),
    on("hybrid", [2], "tcp"),
    on("local", [1, 2, 3, 8]),
    on("mpi", [1, 2, 3, 8]),
    on("mpi", [4], "two_hosts", long = True),
    on("mpi", [3], "tcp"),
    on("tcp", [1, 2]),
    on("tcp", [2, 5], "two_hosts"),
    on("tcp", [3], "tcp"),
    on("tcp", [3], "two_hosts", "concurrent"),
    on("tcp", [3], "two_hosts", "surviving"),
    on("threads", [3], "one_host", "concurrent"),
    on("hybrid", [3], "two_hosts", "concurrent", long = True),
    on("hybrid", [3], "two_hosts", "traced"),
]

MANY_SENDERS_RUNS = [
    on("threads", [66]),
    on("local", [66]),
    on("hybrid", [12], "six_hosts"),
    on("mpi", [12]),
    on("tcp", [12], "six_hosts"),
]

THREADING_RUNS = [
    on("threads", [1, 3]),
    on("hybrid", [4], "two_hosts"),
    on("hybrid", [2], "tcp"),
    on("local", [3]),
    on("mpi", [4]),
    on("tcp", [4], "two_hosts"),
    on("tcp", [2], "tcp"),
]

FALLBACK_RUNS = [
    on("hybrid", [3]),
    on("tcp", [3]),
    on("hybrid", [4], "two_hosts"),
]
