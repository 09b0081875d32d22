load("//bazel:cc.bzl", "mp_library")

package(default_visibility = ["//visibility:public"])

mp_library(
    name = "harness",
    testonly = True,
    srcs = ["harness.cc"],
    hdrs = [
        "harness.h",
        "stage.h",
    ],
    deps = [
        ":forwarder",
        "//mpsystem:extensions",
        "//mpsystem/services",
    ],
    alwayslink = True,
)

mp_library(
    name = "forwarder",
    testonly = True,
    hdrs = [
        "forwarder.h",
        "forwarding_backend.h",
    ],
    deps = ["//mpsystem/engine"],
)

mp_library(
    name = "threads",
    testonly = True,
    srcs = ["threads.cc"],
    deps = [
        ":harness",
        "//mpsystem:threads",
        "//tests/support:doctest_main",
    ],
    alwayslink = True,
)

mp_library(
    name = "processes",
    testonly = True,
    srcs = ["processes.cc"],
    deps = [
        ":harness",
        "//mpsystem",
        "//tests/support:doctest_main",
        "@mpi",
    ],
    alwayslink = True,
)

mp_library(
    name = "launch",
    testonly = True,
    srcs = ["launch.cc"],
    deps = [
        "//mpsystem/os",
        "//tests/support:job",
    ],
)

# Needs no doctest. Optimised, because every message of the long runs passes through it.
mp_library(
    name = "traffic",
    testonly = True,
    srcs = [
        "courier.cc",
        "ticker.cc",
    ],
    hdrs = [
        "courier.h",
        "random.h",
        "ticker.h",
    ],
    copts = ["-O2"],
    deps = ["//mpsystem:extensions"],
)
