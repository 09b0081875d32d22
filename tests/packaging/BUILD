load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//bazel:version.bzl", "ABI_VERSION", "VERSION")

sh_test(
    name = "installed_test",
    srcs = ["installed_test.sh"],
    args = [
        "$(location //packaging:tarball)",
        VERSION,
        ABI_VERSION,
    ],
    data = glob(["programs/*"]) + [
        "checks.sh",
        "//examples:python/binding.py",
        "//examples/backend:sockets.cc",
        "//packaging:tarball",
    ],
)
