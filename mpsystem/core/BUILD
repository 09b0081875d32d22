load("//bazel:cc.bzl", "mp_library")

package(default_visibility = [
    "//mpsystem:__pkg__",
    "//mpsystem/hybrid:__pkg__",
    "//mpsystem/mpi:__pkg__",
    "//mpsystem/net:__pkg__",
    "//mpsystem/shm:__pkg__",
    "//mpsystem/threads:__pkg__",
    "//tests:__subpackages__",
])

mp_library(
    name = "message_queue",
    srcs = [
        "block.cc",
        "byte_queue.cc",
    ],
    hdrs = [
        "block.h",
        "byte_queue.h",
        "message_queue.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem:interface"],
)

mp_library(
    name = "report",
    srcs = ["report.cc"],
    hdrs = ["report.h"],
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem:interface"],
)

mp_library(
    name = "settings",
    srcs = ["settings.cc"],
    hdrs = ["settings.h"],
    visibility = [
        "//mpsystem:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [":report"],
)

# The protocol that every backend shares, and the seams beneath it.
mp_library(
    name = "core",
    srcs = [
        "bell.cc",
        "endpoint.cc",
        "exit_hook.cc",
        "handshake.cc",
        "inbox.cc",
        "shutdown.cc",
        "traffic.cc",
        "waiter.cc",
        "watchdog.cc",
    ],
    hdrs = [
        "bell.h",
        "cores.h",
        "endpoint.h",
        "exit_hook.h",
        "handshake.h",
        "inbox.h",
        "job.h",
        "loopback.h",
        "shutdown.h",
        "signal_block.h",
        "traffic.h",
        "transport.h",
        "waiter.h",
        "watchdog.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":message_queue",
        ":report",
    ],
)
