load("//bazel:cc.bzl", "mp_library")

# What send, recv and wait promise, over any transports.
mp_library(
    name = "traffic",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/base",
        "//mpsystem/os",
        "//mpsystem/wait",
    ],
)
