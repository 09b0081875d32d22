load("//bazel:cc.bzl", "mp_test")

mp_test(
    name = "unit_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    linkopts = ["-lrapidcheck"],
    tags = ["sanitize"],
    deps = [
        "//mpsystem/base",
        "//mpsystem/traffic",
        "//mpsystem/transports:timing",
        "//mpsystem/transports/net",
        "//mpsystem/transports/shm",
        "//tests/support:scratch",
    ],
)
