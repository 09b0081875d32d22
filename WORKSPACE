workspace(name = "mpsystem")

# Bazel would download these. The stand-ins let it build with no network.
[local_repository(
    name = name,
    path = "bazel/offline/" + name,
) for name in [
    "remote_coverage_tools",
    "rules_cc",
    "rules_java",
]]

load("//bazel:mpi.bzl", "mpi_repository")

mpi_repository(name = "mpi")
