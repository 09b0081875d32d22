load("//bazel:cc.bzl", "mp_library", "mp_test")
load("//tests/harness:job_tests.bzl", "mp_job_tests", "on")

# Public, so that a backend from elsewhere can run them: see docs/backends.md.
mp_library(
    name = "promises",
    testonly = True,
    srcs = [
        "delivery_test.cc",
        "events_test.cc",
        "flow_test.cc",
        "loans_test.cc",
        "misuse_test.cc",
        "quit_test.cc",
        "waiting_test.cc",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":suite",
        ":turns",
    ],
    alwayslink = True,
)

mp_library(
    name = "turns",
    testonly = True,
    srcs = ["turns_test.cc"],
    deps = [":suite"],
    alwayslink = True,
)

mp_library(
    name = "suite",
    testonly = True,
    hdrs = ["suite.h"],
    deps = [
        "//tests/harness",
        "//tests/harness:traffic",
    ],
)

mp_job_tests(
    name = "conformance",
    runs = [
        on(
            "threads",
            [
                1,
                2,
                3,
                8,
            ],
        ),
        on(
            "hybrid",
            [
                1,
                2,
                3,
                8,
            ],
        ),
        on(
            "hybrid",
            [4],
            "two_hosts",
        ),
        on(
            "hybrid",
            [2],
            "tcp",
        ),
        on(
            "local",
            [
                1,
                2,
                3,
                8,
            ],
        ),
        on(
            "local",
            [3],
            "one_host",
            "concurrent",
        ),
        on(
            "mpi",
            [
                1,
                2,
                3,
                8,
            ],
        ),
        on(
            "mpi",
            [4],
            "two_hosts",
        ),
        on(
            "mpi",
            [3],
            "tcp",
        ),
    ] + [
        on(
            backend,
            [3],
            layout,
            wrappers,
        )
        for backend, layout in [
            ("threads", "one_host"),
            ("hybrid", "two_hosts"),
            ("mpi", "one_host"),
        ]
        for wrappers in [
            "concurrent",
            "ours",
            "users",
        ]
    ],
    deps = [":promises"],
)

mp_job_tests(
    name = "many_senders",
    runs = [
        on(
            "threads",
            [66],
        ),
        on(
            "threads",
            [66],
            "one_host",
            "users",
        ),
        on(
            "local",
            [66],
        ),
        on(
            "hybrid",
            [12],
            "six_hosts",
        ),
        on(
            "hybrid",
            [12],
            "six_hosts",
            "users",
        ),
        on(
            "mpi",
            [12],
        ),
    ],
    deps = [":turns"],
)

mp_job_tests(
    name = "threading",
    srcs = [
        "concurrent_test.cc",
        "progress_test.cc",
    ],
    runs = [
        on(
            "threads",
            [
                1,
                3,
            ],
        ),
        on(
            "hybrid",
            [4],
            "two_hosts",
        ),
        on(
            "hybrid",
            [2],
            "tcp",
        ),
        on(
            "local",
            [3],
        ),
        on(
            "mpi",
            [4],
        ),
    ],
    deps = [":suite"],
)

mp_job_tests(
    name = "fallback",
    srcs = ["fallback_test.cc"],
    runs = [
        on(
            "hybrid",
            [3],
        ),
        on(
            "hybrid",
            [4],
            "two_hosts",
        ),
    ],
    deps = [":suite"],
)

mp_library(
    name = "relay_backend",
    testonly = True,
    srcs = ["relay_backend.cc"],
    deps = ["//mpsystem"],
    alwayslink = True,
)

mp_job_tests(
    name = "outside",
    runs = [on(
        "relay",
        [2],
    )],
    deps = [
        ":relay_backend",
        "//tests/conformance:promises",
    ],
)

mp_job_tests(
    name = "registered",
    runs = [on(
        "relay",
        [3],
        "one_host",
        "ours",
    )],
    deps = [
        ":promises",
        ":relay_backend",
    ],
)

mp_test(
    name = "users_backend_test",
    srcs = ["users_backend_test.cc"],
    deps = [
        "//mpsystem",
        "//mpsystem:threads",
        "//mpsystem/services",
        "//tests/harness:forwarder",
    ],
)
