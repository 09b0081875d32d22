"""Finds the MPI library to build against."""

_BUILD = """
cc_library(
    name = "mpi",
    hdrs = glob(["include/*.h"]),
    includes = ["include"],
    linkopts = ["-lmpich"],
    visibility = ["//visibility:public"],
)
"""

def _mpi_repository(ctx):
    ctx.symlink("/usr/include/x86_64-linux-gnu/mpich", "include")
    ctx.file("BUILD", _BUILD)

mpi_repository = repository_rule(implementation = _mpi_repository, local = True)
