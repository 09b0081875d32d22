workspace(name = "mpsystem")

load("//bazel:ghc.bzl", "ghc_repository")
load("//bazel:mpi.bzl", "mpi_repository")
load("//bazel:offline.bzl", "offline_repositories")

ghc_repository(name = "ghc")

mpi_repository(name = "mpi")

offline_repositories()
