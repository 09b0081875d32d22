package(default_visibility = ["//visibility:public"])

[
    config_setting(
        name = name,
        define_values = {"mpsystem_" + name: "yes"},
    )
    for name in [
        "checkout",
        "sanitize",
        "strict",
    ]
]

# Where both match, a select takes this one.
config_setting(
    name = "strict_sanitize",
    define_values = {
        "mpsystem_sanitize": "yes",
        "mpsystem_strict": "yes",
    },
)

# A project that depends on this one has no @ghc, and its own rules for PATH.
filegroup(
    name = "ghc_environment",
    srcs = select({
        ":checkout": ["@ghc//:environment.sh"],
        "//conditions:default": [],
    }),
)
