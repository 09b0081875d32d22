load("//bazel:cc.bzl", "mp_library")

# Each service is an object file of its own, so a program links only those that it calls.
mp_library(
    name = "services",
    srcs = glob([
        "*.cc",
        "detail/*.cc",
        "detail/*.h",
    ]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//mpsystem/base",
        "//mpsystem/engine",
        "//mpsystem/os",
    ],
)
