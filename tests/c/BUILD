load("//bazel:cc.bzl", "mp_binary", "mp_test")

mp_binary(
    name = "checks",
    testonly = True,
    srcs = [
        "checks.c",
        "expect.h",
    ],
    deps = ["//rts/c"],
)

mp_binary(
    name = "services",
    testonly = True,
    srcs = [
        "expect.h",
        "services.c",
    ],
    deps = ["//rts/c:embed"],
)

# It links neither the library nor MPI.
mp_binary(
    name = "host",
    testonly = True,
    srcs = [
        "host.c",
        "//rts/c:mpsystem_c.h",
    ],
)

mp_test(
    name = "c_test",
    srcs = ["c_test.cc"],
    data = [
        ":checks",
        ":host",
        ":services",
        "//examples/c:event_loop",
        "//examples/c:token",
        "//packaging:shared_library",
    ],
    deps = ["//tests/support:expect"],
)
