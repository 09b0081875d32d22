load("//bazel:cc.bzl", "mp_test")

mp_test(
    name = "engine_test",
    srcs = [
        "agent_test.cc",
        "long_copy_test.cc",
        "wrappers_test.cc",
    ],
    tags = ["sanitize"],
    deps = [
        "//mpsystem:threads",
        "//tests/harness:forwarder",
    ],
)

mp_test(
    name = "registered_test",
    srcs = ["registered_test.cc"],
    deps = ["//mpsystem"],
)
