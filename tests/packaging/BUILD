load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//bazel:version.bzl", "ABI_VERSION", "VERSION")

filegroup(
    name = "checks",
    srcs = [
        "checks.sh",
        "tutorial.awk",
    ],
    visibility = ["//tests:__subpackages__"],
)

sh_test(
    name = "installed_test",
    srcs = ["installed_test.sh"],
    args = [
        "$(location //packaging:tarball)",
        VERSION,
        ABI_VERSION,
    ],
    data = glob(["programs/*"]) + [
        ":checks",
        "//docs:binding.md",
        "//docs:tutorials/machines.md",
        "//examples/backend:sockets.cc",
        "//packaging:tarball",
    ],
)
