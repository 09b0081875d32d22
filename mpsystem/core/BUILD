load("//bazel:cc.bzl", "mp_library")

package(default_visibility = [
    "//mpsystem:__pkg__",
    "//mpsystem/hybrid:__pkg__",
    "//mpsystem/local:__pkg__",
    "//mpsystem/mpi:__pkg__",
    "//mpsystem/net:__pkg__",
    "//mpsystem/services:__pkg__",
    "//mpsystem/shm:__pkg__",
    "//mpsystem/threads:__pkg__",
    "//tests:__subpackages__",
])

mp_library(
    name = "report",
    srcs = [
        "assert.cc",
        "report.cc",
    ],
    hdrs = [
        "assert.h",
        "report.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem:interface"],
)

mp_library(
    name = "settings",
    srcs = ["settings.cc"],
    hdrs = ["settings.h"],
    visibility = [
        "//mpsystem:__subpackages__",
        "//rts/eden:__pkg__",
        "//tests:__subpackages__",
        "//tools/mprun:__pkg__",
    ],
    deps = [":report"],
)

_SEPARATE = [
    "assert",
    "report",
    "settings",
]

# The protocol that every backend shares, and the seams beneath it.
mp_library(
    name = "core",
    srcs = glob(
        ["*.cc"],
        exclude = [name + ".cc" for name in _SEPARATE],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [name + ".h" for name in _SEPARATE],
    ),
    linkopts = ["-pthread"],
    deps = [
        ":report",
        ":settings",
        "//mpsystem:extended",
        "//mpsystem/launcher",
        "//mpsystem/os",
    ],
)
