load("//bazel:cc.bzl", "mp_library", "mp_test")

mp_library(
    name = "two_hosts_support",
    testonly = True,
    hdrs = ["two_hosts.h"],
    data = [
        "remote_shell",
        "two_hosts",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//tests/support:expect",
        "//tests/support:job",
        "//tests/support:session",
    ],
)

[
    mp_test(
        name = name,
        srcs = [name + ".cc"],
        data = ["//tests/endings:actor"],
        deps = [
            ":two_hosts_support",
            "@mpi",
        ],
    )
    for name in [
        "hosts_test",
        "silence_test",
        "start_test",
        "tcp_test",
    ]
]
