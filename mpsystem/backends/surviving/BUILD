load("//bazel:cc.bzl", "mp_library")

# The local and tcp backends, for a job that survives its workers.
mp_library(
    name = "surviving",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/backends/tcp",
        "//mpsystem/transports/shm",
    ],
)
