load("@rules_shell//shell:sh_test.bzl", "sh_test")

[
    sh_test(
        name = name,
        srcs = ["check.sh"],
        args = ["$(rootpath %s)" % model] + arguments.split(" "),
        data = [model],
        tags = ["long"] if "DEATHS" in arguments else [],
    )
    for name, model, arguments in [
        ("with_counts", "shutdown.pml", "holds -DPES=3 -DMESSAGES=2"),
        ("without_counts", "shutdown.pml", "in_flight==0 -DPES=3 -DMESSAGES=2 -DNO_COUNTS"),
        ("with_deaths", "shutdown.pml", "holds -DPES=3 -DMESSAGES=1 -DDEATHS=1"),
        ("with_summed_counts", "shutdown.pml", "in_flight==0 -DPES=3 -DMESSAGES=2 -DDEATHS=1 -DSUMMED"),
        ("with_barrier", "handover.pml", "holds"),
        ("without_barrier", "handover.pml", "with_turn==1 -DNO_BARRIER"),
        ("without_wait_on_waking", "handover.pml", "with_turn==1 -DNO_WAIT_ON_WAKING"),
    ]
]
