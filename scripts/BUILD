exports_files(["mprun"])

# What mprun needs beside it in the runfiles.
filegroup(
    name = "mprun_parts",
    srcs = ["//tools/mprun"],
    visibility = ["//visibility:public"],
)
