load("//bazel:cc.bzl", "mp_library")

# The abstract interface alone: all that a user's backend or wrapper needs.
mp_library(
    name = "interface",
    srcs = [
        "error.cc",
        "mpsystem.cc",
        "//mpsystem/base:causes.h",
    ],
    hdrs = [
        "error.h",
        "mpsystem.h",
        "options.h",
        "types.h",
    ],
    visibility = ["//visibility:public"],
    deps = ["//mpsystem/base:diagnostic"],
)

# What our own layers use besides. Only chunk.h is installed, since loans.h needs it.
mp_library(
    name = "extended",
    srcs = ["extended.cc"],
    hdrs = [
        "chunk.h",
        "extended.h",
        "opcodes.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        ":interface",
        "//mpsystem/work",
    ],
)

mp_library(
    name = "lease",
    srcs = ["lease.cc"],
    hdrs = [
        "lease.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [":extended"],
)

# Free functions that work on any MPSystem. :mpsystem and :threads include them.
mp_library(
    name = "extensions",
    srcs = [
        "concurrent.cc",
        "events.cc",
        "find_extended.h",
        "loans.cc",
        "work.cc",
    ],
    hdrs = [
        "chunk.h",
        "events.h",
        "lease.h",
        "loans.h",
        "work.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":lease",
        "//mpsystem/core",
        "//mpsystem/services",
        "//mpsystem/work",
    ],
)

# create and register_backend, with the hybrid, mpi and local backends.
mp_library(
    name = "mpsystem",
    srcs = [
        "create.cc",
        "embed.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":extensions",
        ":interface",
        "//mpsystem/base",
        "//mpsystem/core",
        "//mpsystem/hybrid",
        "//mpsystem/local",
        "//mpsystem/mpi",
        "//mpsystem/observe",
    ],
)

# The same, for programs that use MPI themselves.
mp_library(
    name = "embed",
    hdrs = ["embed.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":mpsystem",
        "@mpi",
    ],
)

# create_threads. It links no MPI.
mp_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":extensions",
        ":interface",
        "//mpsystem/base",
        "//mpsystem/core",
        "//mpsystem/observe",
        "//mpsystem/threads:bootstrap",
    ],
)
