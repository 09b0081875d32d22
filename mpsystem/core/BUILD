load("//bazel:cc.bzl", "mp_library")

# The protocol that every backend shares, and the seams beneath it.
mp_library(
    name = "core",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//mpsystem:__pkg__",
        "//mpsystem/hybrid:__pkg__",
        "//mpsystem/local:__pkg__",
        "//mpsystem/mpi:__pkg__",
        "//mpsystem/net:__pkg__",
        "//mpsystem/shm:__pkg__",
        "//mpsystem/threads:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//mpsystem:extended",
        "//mpsystem/base",
        "//mpsystem/launcher",
        "//mpsystem/os",
        "//mpsystem/work",
    ],
)
