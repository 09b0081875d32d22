load("//bazel:cc.bzl", "mp_binary", "mp_library", "mp_test")

[mp_binary(
    name = abi,
    testonly = True,
    srcs = [abi + ".c"],
    deps = [
        ":runtime",
        "//rts/eden:" + abi,
    ],
) for abi in ("bytes", "words")]

mp_library(
    name = "runtime",
    testonly = True,
    srcs = [
        "endings.c",
        "runtime.c",
        "traffic.c",
    ],
    hdrs = ["runtime.h"],
    alwayslink = True,
)

mp_library(
    name = "cases",
    testonly = True,
    srcs = ["abi_test.cc"],
    deps = ["//tests/support:job"],
    alwayslink = True,
)

[mp_test(
    name = "%s_%s_test" % (abi, backend),
    data = [
        ":" + abi,
        "//examples/eden:squares",
    ],
    env = {
        "BACKEND": backend,
        "RUNTIME": "tests/eden/" + abi,
    },
    deps = [":cases"],
) for abi, backend in [
    ("bytes", "hybrid"),
    ("bytes", "mpi"),
    ("bytes", "local"),
    ("bytes", "tcp"),
    ("words", "hybrid"),
]]
