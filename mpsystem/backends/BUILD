load("//bazel:cc.bzl", "mp_library")

mp_library(
    name = "one_host",
    srcs = ["meeting.cc"],
    hdrs = [
        "meeting.h",
        "one_host.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        "//mpsystem/engine",
        "//mpsystem/transports/shm",
    ],
)

mp_library(
    name = "several_hosts",
    srcs = [
        "file_server.cc",
        "file_server.h",
        "host_memory.cc",
    ],
    hdrs = [
        "host_memory.h",
        "hosts.h",
    ],
    visibility = [":__subpackages__"],
    deps = ["//mpsystem/transports/shm"],
)

mp_library(
    name = "star",
    srcs = ["star.cc"],
    hdrs = ["star.h"],
    visibility = [":__subpackages__"],
    deps = ["//mpsystem/engine"],
)
