load("@mpi//:choice.bzl", "MPI_CHOICE", "MPI_LINKOPTS")
load("//bazel:version.bzl", "ABI_VERSION", "VERSION")
load(":library.bzl", "installed_library")

installed_library(
    name = "mpsystem",
    linkopts = MPI_LINKOPTS,
    deps = ["//mpsystem:interface"],
)

_CONTENTS = [
    "library.pc.in",
    "mpsystem-config.cmake",
    "mpsystem-config-version.cmake",
    ":mpsystem_files",
    "//:LICENSE",
    "//scripts:mprun",
]

genrule(
    name = "tarball",
    srcs = _CONTENTS,
    outs = ["mpsystem-{}.tar.gz".format(VERSION)],
    cmd = "$(location assemble.sh) $@ {} {} '{}' '{}' $(SRCS)".format(
        VERSION,
        ABI_VERSION,
        MPI_CHOICE,
        " ".join(MPI_LINKOPTS),
    ),
    tools = ["assemble.sh"],
    visibility = ["//visibility:public"],
)
