load("//bazel:cc.bzl", "mp_binary", "mp_library")

mp_library(
    name = "pairs",
    srcs = ["pairs.cc"],
    hdrs = ["pairs.h"],
    # Nothing in it is timed, and the JSON library is slow to optimise.
    copts = ["-O0"],
    deps = [
        "//mpsystem/services",
        "@mpi",
    ],
)

mp_binary(
    name = "services_bench",
    srcs = ["services_bench.cc"],
    deps = [
        ":pairs",
        "//mpsystem",
        "//mpsystem/services",
        "@mpi",
    ],
)
