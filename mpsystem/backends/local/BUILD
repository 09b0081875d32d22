load("//bazel:cc.bzl", "mp_library")

# Jobs of one host, without MPI.
mp_library(
    name = "local",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem/backends:one_host"],
)
