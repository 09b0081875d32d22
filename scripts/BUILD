exports_files(["mprun"])

filegroup(
    name = "mprun_parts",
    srcs = glob(["mprun.d/*.sh"]),
    visibility = ["//visibility:public"],
)
