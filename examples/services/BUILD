load("//bazel:cc.bzl", "mp_binary", "mp_library")

package(default_visibility = ["//tests:__subpackages__"])

mp_library(
    name = "number",
    hdrs = ["number.h"],
)

mp_library(
    name = "edge_list",
    srcs = [
        "edge_list.cc",
        "fields.cc",
        "fields.h",
        "graph_header.cc",
        "graph_header.h",
        "vertex_columns.cc",
        "vertex_columns.h",
    ],
    hdrs = ["edge_list.h"],
    deps = [":number"],
)

mp_binary(
    name = "bfs",
    srcs = ["bfs.cc"],
    deps = [
        ":edge_list",
        ":number",
        "//mpsystem",
        "//mpsystem/services",
    ],
)

mp_binary(
    name = "heat",
    srcs = ["heat.cc"],
    deps = [
        ":number",
        "//mpsystem",
        "//mpsystem/services",
    ],
)

mp_binary(
    name = "embedded",
    srcs = ["embedded.cc"],
    deps = [
        "//mpsystem:embed",
        "//mpsystem/services",
        "@mpi",
    ],
)
