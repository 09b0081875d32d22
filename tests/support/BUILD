load("//bazel:cc.bzl", "mp_library")

package(default_visibility = ["//tests:__subpackages__"])

mp_library(
    name = "doctest_main",
    testonly = True,
    srcs = ["doctest_main.cc"],
)
