load("//bazel:cc.bzl", "mp_library")

# Jobs whose PEs are threads.
mp_library(
    name = "threads",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem/backends:one_host"],
)
