load("//bazel:cc.bzl", "mp_library")

# Jobs over MPI alone, and the cures for MPI's faults.
mp_library(
    name = "mpi",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/backends:several_hosts",
        "//mpsystem/engine",
        "//mpsystem/transports/net",
        "@mpi",
    ],
)
