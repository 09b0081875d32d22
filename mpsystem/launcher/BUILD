load("//bazel:cc.bzl", "mp_library")

# The library's side of what it has to do with mprun.
mp_library(
    name = "launcher",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//mpsystem:__subpackages__",
        "//tests/launcher:__pkg__",
        "//tools/mprun:__pkg__",
    ],
    deps = [
        "//mpsystem:interface",
        "//mpsystem/base",
        "//mpsystem/os",
    ],
)
