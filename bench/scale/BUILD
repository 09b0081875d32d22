load("//bazel:cc.bzl", "mp_binary")

mp_binary(
    name = "scale",
    srcs = ["scale.cc"],
    deps = [
        "//mpsystem",
        "//mpsystem/services",
    ],
)
