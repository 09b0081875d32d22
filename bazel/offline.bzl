"""Stand-ins for the repositories that Bazel would download, so that it builds with no network."""

def _stand_in_impl(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_stand_in = repository_rule(implementation = _stand_in_impl, attrs = {"files": attr.string_dict()})

_MACRO = "def {0}_{1}(**attributes):\n    native.{0}_{1}(**attributes)\n"

# A file cannot export a built-in under its own name, so each goes through a second file.
def _forward_to_built_in_rules(language, prefix, kinds, symbols = []):
    _stand_in(name = "rules_" + language, files = {
        language + "/BUILD": "",
        language + "/built_in.bzl": "".join(["built_in_{0} = {0}\n".format(name) for name in symbols]),
        language + "/defs.bzl": "".join(
            ['load(":built_in.bzl", "built_in_{}")\n'.format(name) for name in symbols] +
            ["{0} = built_in_{0}\n".format(name) for name in symbols] +
            [_MACRO.format(prefix, kind) for kind in kinds],
        ),
    })

def offline_repositories():
    """For the WORKSPACE of a C or C++ project, under Bazel 4 or 7."""
    _forward_to_built_in_rules("cc", "cc", ["binary", "import", "library", "test", "toolchain", "toolchain_suite"], ["CcInfo", "cc_common"])
    _stand_in(name = "rules_shell", files = {"shell/BUILD": "", "shell/sh_test.bzl": _MACRO.format("sh", "test")})

    filegroup = 'filegroup(name = "{}", srcs = ["BUILD"], visibility = ["//visibility:public"])\n'
    _stand_in(name = "remote_coverage_tools", files = {
        "BUILD": filegroup.format("coverage_report_generator") + filegroup.format("lcov_merger"),
    })

    # Debian's builds give no version. repo_name came with 7.1.
    if native.bazel_version.startswith("7.") or hasattr(native, "repo_name"):
        _forward_to_built_in_rules("python", "py", ["binary", "library", "test"])
        _stand_in(name = "bazel_skylib", files = {
            "BUILD": "",
            "bzl_library.bzl": "def bzl_library(**attributes):\n    pass\n",
        })
    else:
        _forward_to_built_in_rules("java", "java", ["binary", "import", "library", "runtime", "toolchain"])
