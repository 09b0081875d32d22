load("//bazel:cc.bzl", "mp_library")

package(default_visibility = ["//:__subpackages__"])

# It needs the interface, which needs it.
exports_files(["causes.h"])

# Beneath even the interface, whose errors it words.
mp_library(
    name = "diagnostic",
    srcs = ["diagnostic.cc"],
    hdrs = ["diagnostic.h"],
)

# What any part may use. It knows nothing of the protocol.
mp_library(
    name = "base",
    srcs = glob(
        ["*.cc"],
        exclude = ["diagnostic.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":diagnostic",
        "//mpsystem:interface",
    ],
)
