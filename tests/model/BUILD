[
    sh_test(
        name = name,
        srcs = ["check.sh"],
        args = ["$(rootpath shutdown.pml)"] + arguments.split(" "),
        data = ["shutdown.pml"],
    )
    for name, arguments in {
        "with_counts": "holds -DPES=3 -DMESSAGES=2",
        "without_counts": "fails -DPES=3 -DMESSAGES=2 -DNO_COUNTS",
    }.items()
]
