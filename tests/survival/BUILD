load("@rules_cc//cc:defs.bzl", "cc_test")
load("//bazel:cc.bzl", "mp_binary", "mp_library", "mp_test")

mp_library(
    name = "rounds",
    testonly = True,
    srcs = [
        "postman.cc",
        "rounds.cc",
    ],
    hdrs = [
        "postman.h",
        "rounds.h",
    ],
    copts = ["-O3"],
    visibility = ["//tests/simulation:__pkg__"],
    deps = [
        "//mpsystem:extensions",
        "//tests/harness:traffic",
    ],
)

[
    mp_binary(
        name = name,
        testonly = True,
        srcs = [name + ".cc"],
        deps = [
            ":rounds",
            backends,
        ],
    )
    for name, backends in [
        ("mortal_pe", "//mpsystem/backends/surviving"),
        ("phoenix_pe", "//mpsystem"),
        ("scene_pe", "//mpsystem"),
    ]
]

mp_library(
    name = "kills_main",
    testonly = True,
    srcs = ["kills.cc"],
    data = [
        ":mortal_pe",
        ":phoenix_pe",
    ],
    deps = [
        "//tests/harness:traffic",
        "//tests/stress:campaign",
        "//tests/support:job",
    ],
)

# The samples for CI. scripts/stress runs the same program.
[
    cc_test(
        name = name,
        args = arguments.split(" "),
        deps = [":kills_main"],
    )
    for name, arguments in [
        ("kills", "--runs 100 --seed 1"),
        ("restarts", "--restarts 40"),
    ]
]

mp_test(
    name = "survival_test",
    srcs = ["survival_test.cc"],
    data = [
        ":scene_pe",
        "//examples:farm",
        "//examples/c:c_farm",
        "//tests/endings:actor",
    ],
    deps = ["//tests/hosts:two_hosts_support"],
)
