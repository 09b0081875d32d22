load("//bazel:cc.bzl", "mp_library")

# The network protocol over any Wire. It needs no MPI.
mp_library(
    name = "net",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/base",
        "//mpsystem/os",
        "//mpsystem/transports:timing",
    ],
)
