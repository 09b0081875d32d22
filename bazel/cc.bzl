"""The C and C++ rules with this project's compiler settings."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COMMON = ["-fvisibility=hidden", "-Wall", "-Wextra", "-Wconversion", "-Wshadow"]
_C = ["-std=gnu11"]
_CXX = ["-std=c++20", "-fvisibility-inlines-hidden"]

def _copts(attributes, is_test):
    is_c = any([source.endswith(".c") for source in attributes.get("srcs", [])])

    # Test code is run once and compiled often.
    return (_C if is_c else _CXX) + _COMMON + (["-O0"] if is_test else [])

def mp_library(name, copts = [], **attributes):
    """A library whose sources are all C or all C++."""
    cc_library(name = name, copts = _copts(attributes, attributes.get("testonly")) + copts, **attributes)

def mp_binary(name, copts = [], **attributes):
    """A program whose sources are all C or all C++."""
    cc_binary(name = name, copts = _copts(attributes, attributes.get("testonly")) + copts, **attributes)

def mp_test(name, copts = [], deps = [], **attributes):
    """A doctest program; main is supplied."""
    cc_test(
        name = name,
        copts = _copts(attributes, True) + copts,
        deps = deps + ["//tests/support:doctest_main"],
        **attributes
    )

def mp_fuzzer(name, **attributes):
    """A libFuzzer target. It needs --config=fuzz, and `scripts/test fuzz` runs it briefly."""
    cc_test(
        name = name,
        copts = _copts(attributes, False),
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["fuzz", "manual"],
        **attributes
    )
