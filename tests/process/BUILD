load("//bazel:cc.bzl", "mp_binary", "mp_test")

mp_binary(
    name = "scenes",
    testonly = True,
    srcs = glob(["*_scenes.cc"]) + [
        "scene.cc",
        "scene.h",
    ],
    linkopts = ["-Wl,--export-dynamic"],
    deps = [
        "//mpsystem:embed",
        "//mpsystem:threads",
        "//mpsystem/base",
        "//rts/c",
        "//tests/support:seccomp",
    ],
)

mp_test(
    name = "process_test",
    srcs = glob(["*_test.cc"]) + ["stage.h"],
    data = [":scenes"],
    deps = [
        "//tests/support:expect",
        "//tests/support:job",
        "@mpi",
    ],
)
