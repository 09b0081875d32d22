"""Finds the MPI library that MPSYSTEM_MPI names: mpich, openmpi or the absolute prefix of an MPI."""

_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "mpi",
    hdrs = glob(["include/*.h"]),
    defines = ["MPICH_SKIP_MPICXX", "OMPI_SKIP_MPICXX"],
    includes = ["include"],
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _compiler_wrapper(ctx, choice):
    if choice.startswith("/"):
        wrapper = ctx.path(choice + "/bin/mpicc")
        if not wrapper.exists:
            fail("MPSYSTEM_MPI is {}, but there is no {}".format(choice, wrapper))
        return wrapper
    if choice not in ["mpich", "openmpi"]:
        fail("MPSYSTEM_MPI is '{}'; it must be mpich, openmpi or an absolute path".format(choice))

    # Plain mpicc could belong to either.
    wrapper = ctx.which("mpicc." + choice)
    if not wrapper:
        fail("there is no mpicc.{} on PATH: install it, or set MPSYSTEM_MPI to the prefix of your MPI".format(choice))
    return wrapper

def _link_headers(ctx, folders):
    """Takes mpi.h and its companions alone, as a prefix may hold other libraries' headers too."""
    for folder in folders:
        if folder.get_child("mpi.h").exists:
            for header in folder.readdir():
                if header.basename.startswith("mpi") and header.basename.endswith(".h"):
                    ctx.symlink(header, "include/" + header.basename)
            return
    fail("there is no mpi.h in {}".format(folders))

def _mpi_repository(ctx):
    choice = ctx.os.environ.get("MPSYSTEM_MPI") or "mpich"
    wrapper = _compiler_wrapper(ctx, choice)
    shown = ctx.execute([wrapper, "-show"])
    if shown.return_code != 0:
        fail("{} -show failed: {}".format(wrapper, shown.stderr))

    # Intel's wrapper quotes its paths.
    split = ctx.execute(["sh", "-c", 'printf %s "$0" | xargs printf "%s\\n"', shown.stdout])
    if split.return_code != 0:
        fail("cannot understand what {} -show printed: {}".format(wrapper, shown.stdout))
    words = split.stdout.splitlines()
    linkopts = [word for word in words if word.startswith(("-L", "-l", "-Wl,", "-pthread"))]

    # Some wrappers, conda's among them, leave it to the user to find the library at run time.
    if choice.startswith("/"):
        linkopts += ["-Wl,-rpath," + word[2:] for word in words if word.startswith("-L")]

    # A wrapper leaves out a folder that the compiler searches anyway.
    folders = [word[2:] for word in words if word.startswith("-I")] + [str(wrapper.dirname.dirname) + "/include"]
    _link_headers(ctx, [ctx.path(folder) for folder in folders])
    ctx.file("BUILD", _BUILD.format(linkopts = linkopts))
    ctx.file("choice.bzl", "MPI_CHOICE = {}\nMPI_LINKOPTS = {}\n".format(repr(choice), linkopts))

mpi_repository = repository_rule(
    implementation = _mpi_repository,
    environ = ["MPSYSTEM_MPI"],
    local = True,
)
