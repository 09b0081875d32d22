"""The C and C++ rules with this project's compiler settings."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COMMON = ["-fvisibility=hidden", "-Wall", "-Wextra", "-Wconversion", "-Wshadow"]
_C_OPTIONS = ["-std=gnu11"] + _COMMON
CXX_OPTIONS = ["-std=c++20", "-fvisibility-inlines-hidden"] + _COMMON

def _by_build(sanitize, strict):
    return select({
        str(Label("//bazel:sanitize")): sanitize,
        str(Label("//bazel:strict_sanitize")): sanitize,
        str(Label("//bazel:strict")): strict,
        "//conditions:default": [],
    })

def _compile(rule, name, copts = [], deps = [], **attributes):
    # Test code is run once and compiled often.
    copts = (["-O0"] if attributes.get("testonly") else []) + copts
    if any([source.endswith(".c") for source in attributes.get("srcs", [])]):
        rule(name = name, copts = _C_OPTIONS + copts, deps = deps, **attributes)
        return

    levels = [option for option in copts if option.startswith("-O")]
    headers = "unoptimised" if levels[-1:] == ["-O0"] else "optimised"
    plain_test = attributes.get("testonly") and headers == "unoptimised"
    rule(
        name = name,
        copts = CXX_OPTIONS + copts + _by_build(
            sanitize = ["-include-pch", "$(BINDIR)/bazel/precompiled/%s.pch" % headers],
            strict = ["-include", "$(BINDIR)/bazel/precompiled/tests.h"] if plain_test else [],
        ),
        deps = deps + _by_build(
            sanitize = [Label("//bazel/precompiled:" + headers)],
            strict = [Label("//bazel/precompiled:tests")] if plain_test else [],
        ),
        **attributes
    )

def mp_library(name, **attributes):
    """A library whose sources are all C or all C++."""
    _compile(cc_library, name, **attributes)

def mp_binary(name, **attributes):
    """A program whose sources are all C or all C++."""
    _compile(cc_binary, name, **attributes)

def mp_test(name, deps = [], **attributes):
    """A doctest program; main is supplied."""
    _compile(cc_test, name, testonly = True, deps = deps + ["//tests/support:doctest_main"], **attributes)

def mp_fuzzer(name, **attributes):
    """A libFuzzer target. It needs --config=fuzz, and `scripts/test fuzz` runs it briefly."""
    _compile(cc_test, name, linkopts = ["-fsanitize=fuzzer"], tags = ["fuzz", "manual"], **attributes)
