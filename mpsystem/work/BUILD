load("//bazel:cc.bzl", "mp_library")

# What a PE is working on, for status lines and the observer.
mp_library(
    name = "work",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem:interface",
        "//mpsystem/os",
    ],
)
