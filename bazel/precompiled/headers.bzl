"""Standard headers, precompiled for the sanitizer builds, which otherwise spend half their time on them.

The ordinary build does without, so a missing #include is still an error there.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

_HEADERS = "algorithm array atomic chrono functional map memory optional span sstream string thread vector"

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
    output = ctx.actions.declare_file(ctx.label.name + ".pch")

    # The source is an empty standard input: clang would record a file's path, and each sandbox has its own.
    ctx.actions.run(
        mnemonic = "Precompile",
        executable = toolchain.compiler_executable,
        arguments = flags + ["--include=" + header for header in _HEADERS.split(" ")] +
                    ["-fpch-instantiate-templates", "-xc++-header", "-", "-o", output.path],
        outputs = [output],
        use_default_shell_env = True,
    )
    return [CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset([output])))]

precompiled_headers = rule(
    doc = "Gives NAME.pch to the libraries that depend on it. Their copts must agree with these.",
    implementation = _precompiled_headers,
    attrs = {
        "copts": attr.string_list(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)
