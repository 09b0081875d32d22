workspace(name = "mpsystem")

load("//bazel:mpi.bzl", "mpi_repository")
load("//bazel:offline.bzl", "offline_repositories")

mpi_repository(name = "mpi")

offline_repositories()
