load("//bazel:cc.bzl", "mp_binary", "mp_test")

mp_test(
    name = "parts_test",
    srcs = [
        "line_merger_test.cc",
        "placement_test.cc",
        "verdict_test.cc",
    ],
    deps = ["//tools/mprun:parts"],
)

mp_binary(
    name = "stranger",
    testonly = True,
    srcs = ["stranger.cc"],
    deps = [
        "//mpsystem/launcher",
        "//tools/mprun:parts",
    ],
)

mp_test(
    name = "users_test",
    srcs = ["users_test.cc"],
    data = [
        ":stranger",
        "//tests/endings:actor",
    ],
    # Bazel's sandbox has only one user.
    tags = ["no-sandbox"],
    deps = ["//tests/support:session"],
)

[
    mp_test(
        name = name,
        srcs = srcs,
        data = ["//tests/endings:actor"],
        deps = [
            "//mpsystem/os",
            "//tests/support:expect",
            "//tests/support:job",
            "//tests/support:session",
            "@mpi",
        ],
    )
    for name, srcs in {
        "launcher_test": [
            "command_line_test.cc",
            "job_test.cc",
            "limits_test.cc",
            "support_test.cc",
        ],
        "control_test": [
            "debugging_test.cc",
            "grace_test.cc",
            "signals_test.cc",
        ],
        "streams_test": ["streams_test.cc"],
    }.items()
]
