load("@mpi//:choice.bzl", "MPI_CHOICE")
load("//bazel:cc.bzl", "mp_binary", "mp_library")
load("//bazel:version.bzl", "VERSION")

mp_library(
    name = "parts",
    srcs = glob(
        ["*.cc"],
        exclude = ["main.cc"],
    ),
    hdrs = glob(["*.h"]),
    # It waits for the kernel, not for itself, and CLI11 is slow to optimise.
    copts = ["-O1"],
    linkopts = [
        "-lssl",
        "-lcrypto",
    ],
    local_defines = ['MPRUN_VERSION=\\"{}\\"'.format(VERSION)],
    visibility = ["//tests/launcher:__pkg__"],
    deps = [
        "//mpsystem/base",
        "//mpsystem/launcher",
        "//mpsystem/observe",
        "//mpsystem/os",
    ],
)

[
    mp_binary(
        name = name,
        srcs = ["main.cc"],
        local_defines = ['MPRUN_DEFAULT_MPI=\\"{}\\"'.format(mpi)],
        visibility = ["//visibility:public"],
        deps = [":parts"],
    )
    for name, mpi in [
        ("mprun", "mpich"),
        ("installed", MPI_CHOICE),
    ]
]
