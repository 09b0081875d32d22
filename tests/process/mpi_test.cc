// Other MPIs, confined processes, and launchers that do not fit.
#include <mpi.h>
#include <sys/prctl.h>

#include <algorithm>

#include "tests/process/stage.h"

namespace mpsystem::testing {
namespace {

constexpr Variant on_mpi{"mpi", "plain"};

#if defined(MPICH)
constexpr bool is_mpich = true;
constexpr bool needs_guard = MPICH_NUMVERSION < 50'000'000;
#else
constexpr bool is_mpich = false;
constexpr bool needs_guard = false;
#endif

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION == 4
constexpr bool can_be_confined = true;
#else
constexpr bool can_be_confined = is_mpich;
#endif

TEST_CASE("a program may call the MPI that start has initialised") {
  for (const char* const progress : {"1", "0"}) {
    expect_success(scene(on_mpi, "own_mpi_calls", "", {{"MPSYSTEM_PROGRESS", progress}}), "");
  }
}

// The real MPI is treated as the one that is played, which MPICH 5 would not survive.
bool can_play_mpis() { return can_run(needs_guard, "other MPIs are played on MPICH 4 alone"); }

Job played(const char* description, Environment environment = {}) {
  environment["PLAYED_MPI"] = description;
  return scene(on_mpi, "say_what_is_asked", "", environment);
}

TEST_CASE("PCI devices are hidden from MPICH's UCX device alone") {
  if (!can_play_mpis()) return;
  expect_success(played("MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx\n"), "multiple, no PCI\n");
  expect_success(played("MPICH Version:\t4.0.2\nMPICH Device:\tch4:ofi\n"), "multiple\n");
  expect_success(played("MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx,ofi\n"), "multiple\n");
  expect_success(played("Intel(R) MPI Library 2021.6 for Linux* OS\n"), "multiple\n");
}

TEST_CASE("MVAPICH2 is told not to bind, and the cure is named if the user insists") {
  if (!can_play_mpis()) return;
  const char* const mvapich = "MVAPICH2 Version      :\t2.3.7\n";
  expect_success(played(mvapich), "multiple\n");
  play(played(mvapich, {{"MV2_ENABLE_AFFINITY", "1"}}), [](const Outcome& outcome) {
    expect_failure(outcome, 1, "MV2_ENABLE_AFFINITY=0");
    CHECK_FALSE(mentions(outcome.err, "MPI_Init_thread"));
  });
}

TEST_CASE("Open MPI keeps a UCX that has no thread support, and the job says once what it lacks") {
  if (!can_play_mpis()) return;
  const char* const open_mpi = "Open MPI v4.1.4, package: Debian OpenMPI";
  expect_success(played(open_mpi, {{"OMPI_MCA_pml", "ucx"}, {"PLAYED_UCX", "threads"}}),
                 "multiple\n");
  expect_success(played(open_mpi, {{"OMPI_MCA_pml", "^ucx"}}), "multiple\n");
  expect_success(played(open_mpi, {{"OMPI_MCA_pml", "ucx"}, {"MPSYSTEM_PROGRESS", "0"}}), "less\n");

  Job job = played(open_mpi, {{"OMPI_MCA_pml", "ucx"}});
  job.pe_count = 3;
  play(job, [](const Outcome& outcome) {
    expect_failure(outcome, 0, "warning: no helper thread");
    CHECK(mentions(outcome.err, "--enable-mt"));
    CHECK(std::ranges::count(outcome.err, '\n') == 1);
    CHECK(outcome.out == "less\n");
  });
  job.backend = "hybrid";  // on one host, its helper needs no MPI
  expect_success(job, "less\n");
}

TEST_CASE("under a filter that denies process_vm_readv, or kills for it, MPI_Finalize is guarded") {
  if (!can_run(prctl(PR_GET_SECCOMP) >= 0 && can_be_confined, "no seccomp, or another MPI")) return;
  for (const char* const action : {"deny", "kill"}) {
    Job job = scene(on_mpi, "filtered", action);
    job.pe_count = 4;
    expect_success(job, needs_guard ? "guarded\n" : "unguarded\n");
  }
}

TEST_CASE("each PE may have a user namespace of its own") {
  const bool granted =
      run(Command{.arguments = {"unshare", "-rpf", "--mount-proc", "true"}}).status == 0;
  if (!can_run(granted && can_be_confined, "no user namespaces, or another MPI")) return;
  for (const std::string backend : {"hybrid", "mpi", "local"}) {
    for (const char* const wrap : {"all=unshare -c", "all=unshare -r", "2=unshare -r",
                                   "all=unshare -U", "all=unshare -rpf --mount-proc"}) {
      // Open MPI itself cannot run PEs whose user or process ids differ from its launcher's view.
      if (!is_mpich && !mentions(wrap, "-c")) continue;
      Job job = scene({backend.c_str(), "plain"}, "exchange");
      job.mprun_options = {"--wrap", wrap};
      expect_success(job, backend == "mpi" ? "2 apart\n" : "2 sharing\n");
    }
  }
}

// As one task of a launcher that does not speak to this MPI.
Outcome run_as_task(Environment environment, std::vector<std::string> arguments = {"exchange"}) {
  environment.merge(command_for({}).environment);
  arguments.insert(arguments.begin(), scenes);
  return run(Command{.arguments = arguments, .environment = environment});
}

TEST_CASE("one of several tasks refuses to be a whole job, unless it is told to be") {
  for (const char* const backend : {"hybrid", "local"}) {
    Environment step{{"SLURM_STEP_NUM_TASKS", "4"}, {"MPSYSTEM_BACKEND", backend}};
    const Outcome refusal = run_as_task(step);
    expect_failure(refusal, 1, "srun started 4 tasks");
    expect_failure(refusal, 1, "MPSYSTEM_PES=1");
    step["MPSYSTEM_PES"] = "1";
    expect_success(run_as_task(step), "1 sharing\n");
    expect_success(run_as_task(step, {"run_child", std::string(scenes) + " exchange"}),
                   "1 sharing\n");
  }
  expect_success(run_as_task({{"SLURM_STEP_NUM_TASKS", "1"}}), "1 sharing\n");
}

TEST_CASE("so does one that another MPI's mpirun has started") {
  const Environment local{{"MPSYSTEM_BACKEND", "local"}};
  for (Environment launcher : {Environment{{"PMIX_RANK", "0"}, {"OMPI_COMM_WORLD_SIZE", "3"}},
                               Environment{{"PMI_FD", "9"}, {"PMI_SIZE", "3"}}}) {
    launcher.insert(local.begin(), local.end());
    expect_failure(run_as_task(launcher), 1, "mpirun started 3 processes");
  }
}

TEST_CASE("a PE's own child is a job of one in a Slurm step too") {
  for (const char* const backend : {"hybrid", "local"}) {
    expect_success(scene({backend, "plain"}, "run_child", std::string(scenes) + " exchange",
                         {{"SLURM_STEP_NUM_TASKS", "2"}}),
                   "1 sharing\n");
  }
}

}  // namespace
}  // namespace mpsystem::testing
