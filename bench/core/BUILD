load("//bazel:cc.bzl", "mp_binary", "mp_library")

mp_library(
    name = "workloads",
    srcs = ["workloads.cc"],
    hdrs = ["contender.h"],
    deps = ["//mpsystem/services"],
)

mp_binary(
    name = "ours",
    srcs = ["eden_contender.cc"],
    deps = [
        ":workloads",
        "//rts/eden:bytes",
    ],
)

mp_binary(
    name = "bsend",
    srcs = [
        "bsend_backend.cc",
        "eden_contender.cc",
        "plain_mpi.h",
        "//rts/eden:mpsystem_eden.h",
    ],
    deps = [
        ":workloads",
        "@mpi",
    ],
)

mp_binary(
    name = "yardstick",
    srcs = [
        "mpi_contender.cc",
        "plain_mpi.h",
    ],
    deps = [
        ":workloads",
        "@mpi",
    ],
)

mp_binary(
    name = "socket",
    srcs = ["socket_contender.cc"],
    deps = [
        ":workloads",
        "//mpsystem/os",
    ],
)

mp_binary(
    name = "library",
    srcs = ["library.cc"],
    deps = [
        "//mpsystem",
        "//mpsystem/services",
    ],
)

mp_binary(
    name = "threads",
    srcs = ["threads.cc"],
    deps = ["//mpsystem"],
)

mp_binary(
    name = "scheduler",
    srcs = ["scheduler.cc"],
    deps = ["//rts/eden:bytes"],
)

mp_binary(
    name = "floor",
    srcs = ["floor.cc"],
    linkopts = ["-pthread"],
)
