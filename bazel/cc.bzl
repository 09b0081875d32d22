"""The C++ rules with this project's compiler settings."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COPTS = [
    "-std=c++20",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Wshadow",
]

# Test code is run once and compiled often.
_TEST_COPTS = _COPTS + ["-O0"]

def mp_library(name, copts = [], **attributes):
    base = _TEST_COPTS if attributes.get("testonly") else _COPTS
    cc_library(name = name, copts = base + copts, **attributes)

def mp_binary(name, copts = [], **attributes):
    base = _TEST_COPTS if attributes.get("testonly") else _COPTS
    cc_binary(name = name, copts = base + copts, **attributes)

def mp_test(name, copts = [], deps = [], **attributes):
    """A doctest program; main is supplied."""
    cc_test(
        name = name,
        copts = _TEST_COPTS + copts,
        deps = deps + ["//tests/support:doctest_main"],
        **attributes
    )
