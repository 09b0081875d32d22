"""Turns cc_library targets into the files of one installed library, without compiling them again."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary", "cc_library")
load("//bazel:version.bzl", "ABI_VERSION", "VERSION")

def _objects_of(targets):
    objects = {}
    for target in targets:
        for linker_input in target[CcInfo].linking_context.linker_inputs.to_list():
            for library in linker_input.libraries:
                objects.update({file: None for file in library.pic_objects or library.objects})
    return objects

def _objects_impl(ctx):
    elsewhere = _objects_of(ctx.attr.without)
    return [DefaultInfo(files = depset([file for file in _objects_of(ctx.attr.deps) if file not in elsewhere]))]

_objects = rule(
    implementation = _objects_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "without": attr.label_list(providers = [CcInfo]),
    },
)

def _headers_impl(ctx):
    headers = [dep[CcInfo].compilation_context.direct_public_headers for dep in ctx.attr.deps]
    return [DefaultInfo(files = depset([file for files in headers for file in files if file.is_source]))]

_headers = rule(implementation = _headers_impl, attrs = {"deps": attr.label_list(providers = [CcInfo])})

def installed_library(name, deps, linkopts = [], base = None):
    """Makes the filegroup NAME_files: libNAME.a, libNAME.so.VERSION and the `hdrs` of `deps`.

    Args:
      name: what follows -l.
      deps: the public libraries to put in it, with all that they depend on.
      linkopts: the system libraries that it needs.
      base: another installed_library, whose code this one uses and does not repeat.
    """
    shared = "lib{}.so.{}".format(name, VERSION)

    # The archive comes second: it supplies only the private helpers that the base does not export.
    base_files = [":lib{}.so.{}".format(base, VERSION), ":" + base] if base else []

    cc_library(name = name + "_deps", deps = deps)
    _objects(name = name + "_objects", deps = deps, without = [base + "_deps"] if base else [])
    _headers(name = name + "_headers", deps = deps)
    cc_library(name = name, srcs = [name + "_objects"], linkstatic = True)
    cc_binary(
        name = shared,
        srcs = [name + "_objects"],
        additional_linker_inputs = base_files + ["exports.map"],
        linkopts = ["$(locations {})".format(file) for file in base_files] + linkopts + [
            "-pthread",
            "-Wl,-soname,lib{}.so.{}".format(name, ABI_VERSION),
            "-Wl,--version-script,$(location exports.map)",
            "-Wl,-rpath,$$ORIGIN",
            "-Wl,-z,defs",
            # The library registers an exit handler, which must outlive a dlclose.
            "-Wl,-z,nodelete",
        ],
        linkshared = True,
    )
    native.filegroup(name = name + "_files", srcs = [name, shared, name + "_headers"])
