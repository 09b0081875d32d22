load("@mpi//:choice.bzl", "MPI_LINKOPTS")
load("//bazel:version.bzl", "ABI_VERSION", "VERSION")
load(":library.bzl", "installed_library")

_SYSTEM_LIBRARIES = MPI_LINKOPTS + [
    "-lssl",
    "-lcrypto",
]

_WITHOUT_MPI = [
    "//mpsystem:extensions",
    "//mpsystem:interface",
    "//mpsystem:threads",
    "//mpsystem/services",
]

installed_library(
    name = "mpsystem",
    linkopts = _SYSTEM_LIBRARIES,
    deps = _WITHOUT_MPI + [
        "//mpsystem",
        "//mpsystem:embed",
        "//rts/c",
        "//rts/c:embed",
    ],
)

installed_library(
    name = "mpsystem-threads",
    deps = _WITHOUT_MPI,
)

installed_library(
    name = "mpsystem-eden",
    base = "mpsystem",
    deps = ["//rts/eden:bytes"],
)

installed_library(
    name = "mpsystem-eden-words",
    base = "mpsystem",
    deps = ["//rts/eden:words"],
)

genrule(
    name = "shared_library",
    testonly = True,
    srcs = ["libmpsystem.so." + VERSION],
    outs = ["loadable.so"],
    cmd = "cp $< $@",
    visibility = ["//tests:__subpackages__"],
)

genrule(
    name = "man_page",
    srcs = [
        "mprun.h2m",
        "//tools/mprun:installed",
    ],
    outs = ["mprun.1"],
    # The date is that of the tarball's files.
    cmd = "SOURCE_DATE_EPOCH=1767225600 help2man --no-info --include=$(location mprun.h2m) " +
          "--output=$@ $(location //tools/mprun:installed)",
)

genrule(
    name = "tarball",
    srcs = [
        "library.pc.in",
        "mpsystem-config.cmake",
        "mpsystem-config-version.cmake",
        ":man_page",
        ":mpsystem-eden-words_files",
        ":mpsystem-eden_files",
        ":mpsystem-threads_files",
        ":mpsystem_files",
        "//:LICENSE",
        "//tools/doctor",
        "//tools/mprun:installed",
    ],
    outs = ["mpsystem-{}.tar.gz".format(VERSION)],
    cmd = "$(location assemble.sh) $@ {} {} '{}' $(SRCS)".format(
        VERSION,
        ABI_VERSION,
        " ".join(_SYSTEM_LIBRARIES),
    ),
    tools = ["assemble.sh"],
    visibility = ["//visibility:public"],
)
