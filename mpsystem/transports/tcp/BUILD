load("//bazel:cc.bzl", "mp_library")

# Messages over the kernel's TCP, and OpenSSL's TLS.
mp_library(
    name = "tcp",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = [
        "-lssl",
        "-lcrypto",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        "//mpsystem/os",
        "//mpsystem/transports:timing",
        "//mpsystem/wait",
    ],
)
