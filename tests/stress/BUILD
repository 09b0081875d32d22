load("@rules_cc//cc:defs.bzl", "cc_test")
load("//bazel:cc.bzl", "mp_binary", "mp_library")
load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")

mp_library(
    name = "scenario",
    testonly = True,
    srcs = [
        "play.cc",
        "scenario.cc",
    ],
    hdrs = [
        "launch_plan.h",
        "scenario.h",
    ],
    copts = ["-O2"],
    visibility = ["//tests/simulation:__pkg__"],
    deps = ["//tests/harness:traffic"],
)

mp_library(
    name = "campaign",
    testonly = True,
    srcs = ["campaign.cc"],
    hdrs = ["campaign.h"],
    visibility = ["//tests:__subpackages__"],
)

mp_binary(
    name = "stress_pe",
    testonly = True,
    srcs = ["stress_pe.cc"],
    deps = [
        ":scenario",
        "//mpsystem",
    ],
)

mp_binary(
    name = "endurance_pe",
    testonly = True,
    srcs = ["endurance_pe.cc"],
    deps = [
        "//mpsystem",
        "//tests/harness:traffic",
    ],
)

mp_library(
    name = "driver",
    testonly = True,
    srcs = ["stress.cc"],
    data = [
        ":endurance_pe",
        ":stress_pe",
    ],
    deps = [
        ":campaign",
        ":scenario",
        "//tests/support:job",
    ],
)

# The sample for CI. scripts/stress runs the same program.
cc_test(
    name = "stress",
    args = [
        "--runs=40",
        "--at-once=2",
        "--seed=1",
    ],
    deps = [":driver"],
)

# Public, so that a backend from elsewhere can run them: see docs/backends.md.
mp_library(
    name = "scenario_cases",
    testonly = True,
    srcs = ["scenarios_test.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":scenario",
        "//tests/harness",
    ],
    alwayslink = True,
)

mp_job_tests(
    name = "scenarios",
    runs = [
        on(
            "threads",
            [
                2,
                5,
            ],
        ),
        on(
            "hybrid",
            [3],
            "two_hosts",
        ),
        on(
            "local",
            [4],
        ),
        on(
            "tcp",
            [4],
            "two_hosts",
        ),
    ],
    deps = [":scenario_cases"],
)
