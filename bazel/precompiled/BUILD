load("//bazel:cc.bzl", "CXX_OPTIONS")
load(":headers.bzl", "precompiled_headers")

package(default_visibility = ["//visibility:public"])

precompiled_headers(
    name = "optimised",
    copts = CXX_OPTIONS,
    tags = ["manual"],
)

precompiled_headers(
    name = "tests",
    copts = CXX_OPTIONS + ["-O0"],
    for_gcc = True,
    tags = ["manual"],
)

precompiled_headers(
    name = "unoptimised",
    copts = CXX_OPTIONS + ["-O0"],
    tags = ["manual"],
)
