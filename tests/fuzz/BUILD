load("//bazel:cc.bzl", "mp_fuzzer")

mp_fuzzer(
    name = "frame_fuzzer",
    srcs = ["frame_fuzzer.cc"],
    deps = ["//mpsystem/transports/net"],
)
