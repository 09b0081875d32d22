load("//bazel:cc.bzl", "mp_binary", "mp_test")

mp_binary(
    name = "actor",
    testonly = True,
    srcs = ["actor.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//mpsystem:embed",
        "//mpsystem/services",
    ],
)

mp_test(
    name = "endings_test",
    srcs = ["endings_test.cc"],
    data = [":actor"],
    deps = [
        "//tests/support:expect",
        "//tests/support:job",
    ],
)
