load("//bazel:cc.bzl", "mp_library")

package(default_visibility = ["//tests:__subpackages__"])

mp_library(
    name = "doctest_main",
    testonly = True,
    srcs = ["doctest_main.cc"],
)

mp_library(
    name = "job",
    testonly = True,
    srcs = [
        "command.cc",
        "job.cc",
        "leftovers.cc",
        "leftovers.h",
    ],
    hdrs = [
        "command.h",
        "job.h",
    ],
    data = glob(["*.hosts"]) + [
        "//scripts:mprun",
        "//scripts:mprun_parts",
    ],
    visibility = ["//visibility:public"],
)

mp_library(
    name = "expect",
    testonly = True,
    hdrs = ["expect.h"],
    deps = [
        ":job",
        ":scratch",
    ],
)

mp_library(
    name = "scratch",
    testonly = True,
    hdrs = ["scratch.h"],
)

mp_library(
    name = "session",
    testonly = True,
    hdrs = ["session.h"],
    deps = [":expect"],
)

mp_library(
    name = "seccomp",
    testonly = True,
    hdrs = ["seccomp.h"],
)
