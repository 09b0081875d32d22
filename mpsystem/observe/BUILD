load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "observe",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//mpsystem:__subpackages__",
        "//tests/observe:__pkg__",
        "//tools/mprun:__pkg__",
    ],
    deps = [
        "//mpsystem/base",
        "//mpsystem/launcher",
        "//mpsystem/os",
        "//mpsystem/work",
    ],
)
