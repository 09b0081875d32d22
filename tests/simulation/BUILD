load("//bazel:cc.bzl", "mp_binary", "mp_library", "mp_test")

mp_library(
    name = "simulation",
    testonly = True,
    srcs = [
        "fiber.cc",
        "network.cc",
        "scheduler.cc",
        "simulation.cc",
    ],
    hdrs = [
        "fiber.h",
        "meter.h",
        "network.h",
        "scheduler.h",
        "simulation.h",
    ],
    copts = ["-O2"],
    deps = [
        "//mpsystem/engine",
        "//mpsystem/services",
        "//mpsystem/transports/net",
        "//tests/harness:traffic",
    ],
)

mp_library(
    name = "schedule",
    testonly = True,
    srcs = ["schedule.cc"],
    hdrs = ["schedule.h"],
    deps = [
        ":simulation",
        "//tests/stress:scenario",
    ],
)

mp_binary(
    name = "schedules",
    testonly = True,
    srcs = ["schedules.cc"],
    deps = [
        ":schedule",
        "//tests/stress:campaign",
    ],
)

mp_test(
    name = "schedule_test",
    srcs = ["schedule_test.cc"],
    tags = ["sanitize"],
    deps = [":schedule"],
)

mp_test(
    name = "simulation_test",
    srcs = ["simulation_test.cc"],
    deps = [":simulation"],
)

mp_test(
    name = "collectives_test",
    srcs = ["collectives_test.cc"],
    deps = [
        ":simulation",
        "//tests/services:support",
    ],
)

mp_test(
    name = "growth_test",
    srcs = ["growth_test.cc"],
    tags = ["long"],
    deps = [
        ":simulation",
        "//mpsystem/services",
    ],
)

mp_test(
    name = "termination_test",
    srcs = ["termination_test.cc"],
    deps = [
        ":simulation",
        "//mpsystem/services",
    ],
)

mp_test(
    name = "survival_test",
    srcs = [
        "mortal_job.cc",
        "mortal_job.h",
        "survival_test.cc",
    ],
    deps = [
        ":simulation",
        "//tests/survival:rounds",
    ],
)
