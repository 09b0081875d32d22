load("//bazel:cc.bzl", "mp_library")

exports_files(["sockets.cc"])

mp_library(
    name = "sockets",
    srcs = ["sockets.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//mpsystem:interface",
        "@mpi",
    ],
    alwayslink = True,
)
