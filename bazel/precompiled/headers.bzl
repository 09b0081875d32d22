"""Standard headers, precompiled for the sanitizer builds and CI's tests, which otherwise spend half their time on them.

All else does without, so a missing #include is still an error there.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

_HEADERS = "algorithm array atomic chrono functional map memory optional span sstream string thread vector"
_HEADERS_OF_TESTS = _HEADERS + " filesystem fstream iostream random"

def _precompiled_headers(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    flags = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts,
            use_pic = True,
        ),
    )
    if ctx.attr.for_gcc:
        source = ctx.actions.declare_file(ctx.label.name + ".h")
        ctx.actions.write(source, "".join(["#include <%s>\n" % header for header in _HEADERS_OF_TESTS.split(" ")]))
        inputs = [source]
        output = ctx.actions.declare_file(source.basename + ".gch")
        flags = flags + ["-xc++-header", source.path]
    else:
        # The source is an empty standard input: clang would record a file's path, and each sandbox has its own.
        inputs = []
        output = ctx.actions.declare_file(ctx.label.name + ".pch")
        flags = flags + ["--include=" + header for header in _HEADERS.split(" ")] + ["-fpch-instantiate-templates", "-xc++-header", "-"]

    ctx.actions.run(
        mnemonic = "Precompile",
        executable = toolchain.compiler_executable,
        arguments = flags + ["-o", output.path],
        inputs = inputs,
        outputs = [output],
        use_default_shell_env = True,
    )
    return [CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset(inputs + [output])))]

precompiled_headers = rule(
    doc = "Gives clang's NAME.pch, or GCC's NAME.h, to the libraries that depend on it. Their copts must agree with these.",
    implementation = _precompiled_headers,
    attrs = {
        "copts": attr.string_list(),
        "for_gcc": attr.bool(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)
