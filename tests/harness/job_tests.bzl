"""Runs doctest cases written with harness.h on several backends and layouts."""

load("@rules_cc//cc:defs.bzl", "cc_test")
load("//bazel:cc.bzl", "mp_binary", "mp_library")

def on(backend, pes, layout = "one_host", parts = "none", long = False):
    """One line of `runs`.

    Args:
      backend: a backend's name.
      pes: a list of PE counts.
      layout: one_host, two_hosts, six_hosts or tcp.
      parts: what is switched on in the engine: none; traced, with services; concurrent, with both;
        or surviving, for `mprun --survive`.
      long: whether to leave it to `scripts/test long`.
    """
    return struct(backend = backend, pes = pes, layout = layout, parts = parts, long = long)

def mp_job_tests(name, runs, srcs = [], deps = [], data = []):
    """Makes the test NAME_BACKEND[_LAYOUT][_PARTS][_long] for each run, and the suite NAME.

    Choose cases with `bazel test TARGET --test_arg=--test-case='*order*'`.

    Args:
      name: the name of the suite.
      runs: a list of on(...).
      srcs: files of test cases, compiled once for all runs.
      deps: what they need besides the harness.
      data: files that they read.
    """
    mp_library(
        name = name + "_cases",
        testonly = True,
        srcs = srcs,
        data = data,
        deps = deps + [Label("//tests/harness")],
        alwayslink = True,
    )
    for stage in {_stage(run): None for run in runs}:
        mp_binary(
            name = "%s_as_%s" % (name, stage),
            testonly = True,
            deps = [name + "_cases", Label("//tests/harness:" + stage)],
        )
    native.test_suite(name = name, tests = [_job_test(name, run) for run in runs])

def _stage(run):
    return "threads" if run.backend == "threads" else "processes"

def _job_test(suite, run):
    name = "_".join([word for word in [suite, run.backend, run.layout, run.parts, "long" if run.long else "none"] if word not in ["one_host", "none"]])
    program = ":%s_as_%s" % (suite, _stage(run))
    counts = ",".join([str(count) for count in run.pes])
    cc_test(
        name = name,
        args = ["$(rootpath %s)" % program, run.backend, run.layout, run.parts, counts],
        data = [program],
        tags = (["sanitize"] if run.backend == "threads" and run.parts != "traced" else []) + (["long"] if run.long else []),
        deps = [Label("//tests/harness:launch")],
    )
    return name
