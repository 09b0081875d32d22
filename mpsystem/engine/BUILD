load("//bazel:cc.bzl", "mp_library")

# The one MPSystem, and the seam for backends beneath it.
mp_library(
    name = "engine",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/launcher",
        "//mpsystem/observe",
        "//mpsystem/traffic",
        "//mpsystem/work",
    ],
)
