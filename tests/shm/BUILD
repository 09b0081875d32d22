load("//bazel:cc.bzl", "mp_test")

mp_test(
    name = "large_messages_test",
    srcs = ["large_messages_test.cc"],
    tags = ["sanitize"],
    deps = [
        "//mpsystem:threads",
        "//tests/support:seccomp",
    ],
)

mp_test(
    name = "ordering_test",
    srcs = ["ordering_test.cc"],
    tags = ["sanitize"],
    deps = ["//tests/harness:threads"],
)
