load("//bazel:cc.bzl", "mp_library")

# When to hold messages back from a network, and when to ask it for news.
mp_library(
    name = "timing",
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = ["//mpsystem:interface"],
)
