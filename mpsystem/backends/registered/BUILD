load("//bazel:cc.bzl", "mp_library")

# Jobs over a user's Bootstrap and Transport.
mp_library(
    name = "registered",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/backends:several_hosts",
        "//mpsystem/backends:star",
    ],
)
