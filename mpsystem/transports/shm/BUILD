load("//bazel:cc.bzl", "mp_library")

# Rings, pools and direct copies between PEs that share memory.
mp_library(
    name = "shm",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/os",
        "//mpsystem/wait",
    ],
)
