load("//bazel:cc.bzl", "mp_test")

mp_test(
    name = "hosts_test",
    srcs = ["hosts_test.cc"],
    data = [
        "remote_shell",
        "two_hosts",
        "//tests/endings:actor",
    ],
    deps = [
        "//tests/support:expect",
        "//tests/support:job",
        "//tests/support:session",
    ],
)
