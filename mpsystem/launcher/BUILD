load("//bazel:cc.bzl", "mp_library")

# The library's side of what it has to do with mprun.
mp_library(
    name = "launcher",
    srcs = ["launcher.cc"],
    hdrs = [
        "launcher.h",
        "protocol.h",
    ],
    visibility = [
        "//mpsystem:__subpackages__",
        "//tests/harness:__pkg__",
        "//tests/launcher:__pkg__",
        "//tools/mprun:__pkg__",
    ],
    deps = [
        "//mpsystem:interface",
        "//mpsystem/os",
    ],
)
