# The tests follow these.
exports_files(
    [
        "binding.md",
        "tutorials/haskell.md",
        "tutorials/machines.md",
    ],
    visibility = ["//tests:__subpackages__"],
)
