load("//bazel:cc.bzl", "mp_library")

# The abstract interfaces alone: all that a user's backend or wrapper needs to compile.
mp_library(
    name = "interface",
    srcs = [
        "api/error.cc",
        "api/mpsystem.cc",
        "//mpsystem/base:causes.h",
    ],
    hdrs = [
        "bootstrap.h",
        "chunk.h",
        "detail/collective_kind.h",
        "detail/lease.h",
        "error.h",
        "mpsystem.h",
        "options.h",
        "transport.h",
        "types.h",
    ],
    visibility = ["//visibility:public"],
    deps = ["//mpsystem/base:diagnostic"],
)

# The free functions that take a job. :mpsystem and :threads include them.
mp_library(
    name = "extensions",
    srcs = [
        "api/events.cc",
        "api/loans.cc",
        "api/peers.cc",
        "api/work.cc",
    ],
    hdrs = [
        "events.h",
        "loans.h",
        "peers.h",
        "work.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//mpsystem/engine",
        "//mpsystem/services",
    ],
)

# create and register_backend, with the hybrid, mpi, local and tcp backends.
mp_library(
    name = "mpsystem",
    srcs = [
        "api/create.cc",
        "api/create.h",
        "embed.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":extensions",
        ":interface",
        "//mpsystem/backends/hybrid",
        "//mpsystem/backends/local",
        "//mpsystem/backends/mpi",
        "//mpsystem/backends/registered",
        "//mpsystem/backends/surviving",
        "//mpsystem/backends/tcp",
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
    srcs = ["api/threads.cc"],
    hdrs = ["threads.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":extensions",
        ":interface",
        "//mpsystem/backends/threads",
    ],
)
