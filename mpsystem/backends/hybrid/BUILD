load("//bazel:cc.bzl", "mp_library")

# Jobs over shared memory within a host and MPI between hosts.
mp_library(
    name = "hybrid",
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem/backends/mpi"],
)
