load("//bazel:cc.bzl", "mp_fuzzer")

mp_fuzzer(
    name = "frame_fuzzer",
    srcs = ["frame_fuzzer.cc"],
    deps = ["//mpsystem/transports/net"],
)

mp_fuzzer(
    name = "link_fuzzer",
    srcs = ["link_fuzzer.cc"],
    deps = [
        "//mpsystem/transports/tcp",
        "//tests/tcp:bare_port",
    ],
)

mp_fuzzer(
    name = "caller_fuzzer",
    srcs = ["caller_fuzzer.cc"],
    deps = ["//mpsystem/transports/tcp"],
)
