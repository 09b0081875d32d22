load("//bazel:cc.bzl", "mp_library")

# How threads and PEs wait for each other, and take turns.
mp_library(
    name = "wait",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem:interface",
        "//mpsystem/base",
        "//mpsystem/os",
    ],
)
