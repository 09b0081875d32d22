load(":cc.bzl", "CXX_OPTIONS")
load(":precompiled.bzl", "precompiled_headers")

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "sanitize",
    define_values = {"mpsystem_sanitize": "yes"},
)

precompiled_headers(
    name = "optimised",
    copts = CXX_OPTIONS,
    tags = ["manual"],
)

precompiled_headers(
    name = "unoptimised",
    copts = CXX_OPTIONS + ["-O0"],
    tags = ["manual"],
)
