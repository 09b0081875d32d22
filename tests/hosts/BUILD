load("//bazel:cc.bzl", "mp_test")

[
    mp_test(
        name = name,
        srcs = [
            name + ".cc",
            "two_hosts.h",
        ],
        data = [
            "remote_shell",
            "two_hosts",
            "//tests/endings:actor",
        ],
        deps = [
            "//tests/support:expect",
            "//tests/support:job",
            "//tests/support:session",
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
