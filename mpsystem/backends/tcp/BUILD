load("//bazel:cc.bzl", "mp_library")

# Jobs over shared memory within a host and TCP between hosts, without MPI.
mp_library(
    name = "tcp",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/backends:several_hosts",
        "//mpsystem/backends:star",
        "//mpsystem/transports/tcp",
    ],
)
