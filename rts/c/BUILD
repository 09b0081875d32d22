load("//bazel:cc.bzl", "mp_library")

exports_files(["mpsystem_c.h"])

mp_library(
    name = "c",
    srcs = [
        "collectives.cc",
        "events.cc",
        "job.h",
        "loans.cc",
        "mpsystem_c.cc",
        "peers.cc",
        "services.cc",
        "services.h",
        "work.cc",
    ],
    hdrs = [
        "mpsystem_c.h",
        "mpsystem_services.h",
    ],
    # Users write <mpsystem_c.h>, here as after an install.
    includes = ["."],
    visibility = ["//visibility:public"],
    deps = [
        "//mpsystem",
        "//mpsystem/base",
        "//mpsystem/services",
        "//mpsystem/work",
    ],
)

# The same, for programs that use MPI themselves.
mp_library(
    name = "embed",
    srcs = [
        "embed.cc",
        "job.h",
    ],
    hdrs = ["mpsystem_embed.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":c",
        "//mpsystem:embed",
    ],
)
