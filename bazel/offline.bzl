"""Stand-ins for the repositories that Bazel would download, so that it builds with no network."""

def _stand_in_impl(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_stand_in = repository_rule(implementation = _stand_in_impl, attrs = {"files": attr.string_dict()})

def _forward_to_built_in_rules(language, prefix, kinds):
    macro = "def {0}_{1}(**attributes):\n    native.{0}_{1}(**attributes)\n"
    _stand_in(name = "rules_" + language, files = {
        language + "/BUILD": "",
        language + "/defs.bzl": "".join([macro.format(prefix, kind) for kind in kinds]),
    })

def offline_repositories():
    """For the WORKSPACE of a C or C++ project, under Bazel 4 or 7."""
    _forward_to_built_in_rules("cc", "cc", ["binary", "import", "library", "test", "toolchain", "toolchain_suite"])

    filegroup = 'filegroup(name = "{}", srcs = ["BUILD"], visibility = ["//visibility:public"])\n'
    _stand_in(name = "remote_coverage_tools", files = {
        "BUILD": filegroup.format("coverage_report_generator") + filegroup.format("lcov_merger"),
    })

    if native.bazel_version.startswith("7."):
        _forward_to_built_in_rules("python", "py", ["binary", "library", "test"])
        _stand_in(name = "bazel_skylib", files = {
            "BUILD": "",
            "bzl_library.bzl": "def bzl_library(**attributes):\n    pass\n",
        })
    else:
        _forward_to_built_in_rules("java", "java", ["binary", "import", "library", "runtime", "toolchain"])
