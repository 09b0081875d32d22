// The time that PEs get once the job is to end, and signals that reach every process of a job.
#include <mpi.h>

#include <csignal>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

// As Slurm does. `to_all SIGNAL PID` takes in PID and all that descend from it.
constexpr const char* to_all = R"(
    family() { echo $1; for child in $(pgrep -P $1); do family $child; done; }
    to_all() { kill -$1 $(family $2) 2>&-; }
    "$@" >$d/out & await has 3 ready out; )";

std::string ignores(int pe, int signal) {
  return std::to_string(pe) + " created ignore " + std::to_string(signal);
}

}  // namespace

TEST_CASE("a PE has time to save its state after SIGTERM, though the others have gone") {
  Job job = actors(3, {"2 synced save_on_sigterm 4", "0 synced say_ready"});
  job.mprun_options = {"--wrap", R"(2=sh -c 'echo $$ >$d/script; "$@"; exit' sh)"};
  const auto signalled = [&](const std::string& how) {
    return std::async(std::launch::async, run_each_way, job,
                      to_all + how + "; wait $!; echo $?; grep -v ready $d/out");
  };
  // The third is how `timeout` does it. In the last, the sender comes to a PE's script first.
  std::array jobs = {signalled("kill $!"), signalled("to_all TERM $!"), signalled("kill $! $!"),
                     signalled("p=$(<$d/script); kill $p; await test ! -e /proc/$p; kill $!")};
  for (auto& each : jobs) {
    for (const Outcome& outcome : each.get()) {
      expect_failure(outcome, 0, "");
      CHECK(outcome.out == "143\nTERM\nsaved\n");
    }
  }
}

TEST_CASE("--grace bounds that time, and a second signal cuts it short") {
  Job job = actors(3, {ignores(0, SIGTERM), "0 synced say_ready"});
  job.mprun_options = {"--grace", "0.5"};
  job.time_limit = std::chrono::seconds(25);  // below the default grace
  // It begins when the PEs get the signal, a quarter of a second after mprun.
  expect_each_way(job, to_all + std::string(R"(start=${EPOCHREALTIME//[!0-9]}; kill $!
      wait $! 2>&-; echo $? $((${EPOCHREALTIME//[!0-9]} - start >= 750000)))"),
                  "143 1\n");
  job.mprun_options = {"--grace", "1000"};
  for (const Outcome& outcome : run_each_way(job, R"("$@" >$d/out 2>$d/err & await has 3 ready out
           kill $!; await has 1 'waiting for PE 1 on .* and 2 more' err; kill $!; wait $!)")) {
    expect_failure(outcome, 143, "");
  }
}

TEST_CASE("PEs that are in quit are not waited for once another has died of Ctrl-C") {
  Job job = actors(3, {ignores(1, SIGINT), ignores(2, SIGINT), "0 synced say_ready",
                       "1 synced quit 0", "3 synced sleep"});
  job.environment["MPSYSTEM_QUIT_TIMEOUT"] = "0";
  job.mprun_options = {"--grace", "1000"};
  for (
      const Outcome& outcome : run_each_way(
          job,
          R"(set -m; "$@" >$d/out & set +m; await has 3 ready out; kill -INT $!; wait $!; echo $?)")) {
    expect_failure(outcome, 0, "");
    CHECK(outcome.out == "130\n");
  }
}

TEST_CASE("nor are PEs that are in start, once another has gone, or mprun has") {
  Job job = actors(2, {ignores(1, SIGTERM), "2 created exit 0"});
  job.mprun_options = {"--grace", "1000"};
  for (const Outcome& outcome : run_each_way(job))
    expect_failure(outcome, 1, "exited without joining");
  job = actors(3, {ignores(1, SIGTERM), "0 created say_ready", "2 created sleep"});
  for (const Outcome& outcome : run_each_way(job, to_all + std::string("kill -KILL $!; wait $!")))
    expect_failure(outcome, 137, "");
}

// SIGUSR1 goes through mprun alone and comes later, so any second SIGUSR2 would have come first.
TEST_CASE("each PE gets a signal once that is sent to every process of the job") {
  const Job job =
      actors(3, {"0 created note_signal " + std::to_string(SIGUSR1),
                 "0 created note_signal " + std::to_string(SIGUSR2), "0 synced say_ready",
                 "0 synced await_file", "0 synced quit_together"});
  expect_each_way(job, to_all + std::string(R"(to_all USR2 $!; await has 3 USR2 out; sleep 0.1
      kill -USR1 $!; await has 3 USR1 out; touch $FLAG; wait $! && grep -c USR2 $d/out)"),
                  "3\n");
}

#ifndef OPEN_MPI
TEST_CASE("each PE gets a signal to Slurm's step once, whichever processes Slurm sends it to") {
  // Like the real one, it passes on no ignored signal.
  const std::string srun = R"(mkdir $d/bin; cat >$d/bin/srun <<'END'
#!/bin/bash
while [[ $1 != /* ]]; do shift; done
echo $$ >"${0%/*}/../task"
exec env --default-signal SLURM_NODEID=0 "$@"
END
      chmod +x $d/bin/srun; PATH=$d/bin:$PATH; )";
  Job job = actors(3, {"0 created note_signal " + std::to_string(SIGUSR2),
                       "2 synced save_on_sigterm 0", "0 synced say_ready"});
  job.environment = {{"SLURM_JOBID", "1"},
                     {"SLURM_NODELIST", "localhost"},
                     {"SLURM_NNODES", "1"},
                     {"SLURM_TASKS_PER_NODE", "3"}};
  std::vector<std::future<Outcome>> jobs;
  for (const char* const targets : {"$task", "$! $task", "$(family $task)"}) {
    const std::string script = srun + to_all + "task=$(<$d/task); kill -USR2 " + targets + R"(
        await has 3 USR2 out; sleep 1; kill $task; wait $! 2>&-; echo $?; grep -v ready $d/out)";
    jobs.push_back(std::async(std::launch::async, [command = in_session(command_for(job), script)] {
      return run(command);
    }));
  }
  for (auto& each : jobs) expect_success(each.get(), "143\nUSR2\nUSR2\nUSR2\nTERM\nsaved\n");
}
#else
TEST_CASE("signals to Slurm's step") { std::puts("SKIPPED: the mock srun serves only MPICH"); }
#endif

}  // namespace mpsystem::testing
