load("//bazel:cc.bzl", "mp_library")

# Owners for the operating system's resources. Failures throw std::system_error.
mp_library(
    name = "os",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem:interface"],
)
