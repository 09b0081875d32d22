[filegroup(
    name = name,
    srcs = ["WORKSPACE"],
    visibility = ["//visibility:public"],
) for name in [
    "coverage_report_generator",
    "lcov_merger",
]]
