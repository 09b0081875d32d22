// Help with a run that has gone wrong.
#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

std::string line_of(const Outcome& outcome, int pe) {
  const std::size_t start = outcome.err.find("mprun: PE " + std::to_string(pe) + " on ");
  if (start == std::string::npos) return {};
  return outcome.err.substr(start, outcome.err.find('\n', start) - start);
}

double seconds_in(const std::string& line) {
  return std::stod(line.substr(line.find(" for ") + 5));
}

}  // namespace

TEST_CASE("SIGQUIT says what each PE is doing, and the job goes on") {
  Job job = actors(
      4, {"0 synced say_pid", "1 synced send_some 2", "1 synced say_ready", "1 synced await_file",
          "1 synced quit 0", "2 synced await_file", "4 synced quit 0"});
  SUBCASE("hybrid") {}
  SUBCASE("local") { job.backend = "local"; }
  SUBCASE("concurrent") { job.environment["CONCURRENT"] = "1"; }
  SUBCASE("over TCP") { job.layout = Layout::tcp; }
  const Outcome outcome = run(in_session(command_for(job), R"("$@" >$d/out 2>$d/err &
      await has 4 pid out; await has 1 ready out; sleep 1; kill -QUIT $!; await has 4 pid err
      touch $FLAG; wait $! && cat $d/out && cat $d/err >&2)"));
  INFO(outcome.describe());
  REQUIRE((outcome.ended_cleanly() && outcome.status == 0));
  for (int pe = 1; pe <= 4; ++pe) {
    const std::string line = line_of(outcome, pe);
    const std::size_t pid = line.find("pid ");
    CHECK(mentions(outcome.out, line.substr(pid, line.find(':', pid) - pid) + "\n"));
    CHECK(seconds_in(line) >= 0.5);
  }
  CHECK(mentions(line_of(outcome, 1), ": computing for "));
  CHECK(mentions(line_of(outcome, 1), "; unsent: "));
  CHECK(line_of(outcome, 1).ends_with(" B to PE 2"));
  CHECK(mentions(line_of(outcome, 2), "; unread: 3 messages (104862610 B) from PE 1"));
  CHECK(mentions(line_of(outcome, 3), ": in recv for "));
  CHECK(line_of(outcome, 3).ends_with("nothing unread or unsent"));
  CHECK(mentions(line_of(outcome, 4), ": in quit for "));
}

TEST_CASE("SIGQUIT names the collective that a PE is in, and the PE that it waits for") {
  Job job = actors(2, {"0 synced say_ready", "2 synced await_file", "0 synced broadcast_in_group 2",
                       "1 synced quit 0"});
  job.environment["SERVICES"] = "1";
  const Outcome outcome = run(in_session(command_for(job), R"("$@" >$d/out 2>$d/err &
      await has 2 ready out; sleep 1; kill -QUIT $!; await has 2 pid err
      touch $FLAG; wait $! && cat $d/err >&2)"));
  INFO(outcome.describe());
  REQUIRE((outcome.ended_cleanly() && outcome.status == 0));
  CHECK(mentions(line_of(outcome, 1),
                 "; collective 1 of the group with tag 7 (broadcast with root 2) waits for PE 2"));
  CHECK_FALSE(mentions(line_of(outcome, 2), "collective"));
}

TEST_CASE("--timeout names a PE that cannot answer, and ends the job with 124") {
  Job job{
      .arguments = {"sh", "-c", "case $MPRUN_PE in 1) kill -STOP $$ ;; 2) exec sleep 100 ;; esac"},
      .pe_count = 3,
      .mprun_options = {"--timeout", "3"}};
  for (const Outcome& outcome : run_each_way(job)) {
    expect_failure(outcome, 124, "--timeout");
    CHECK(line_of(outcome, 1).ends_with("does not answer: it is stopped"));
    CHECK(line_of(outcome, 2).ends_with("outside any job"));
    CHECK(line_of(outcome, 3).ends_with("exited with status 0"));
  }
}

TEST_CASE("--wrap runs the PEs that it names under a tool") {
  const Job job{.arguments = {"sh", "-c", "echo $MPRUN_PE $TOOL"},
                .pe_count = 3,
                .mprun_options = {"--wrap", "2=env 'TOOL=a $b'", "--wrap=all=env TOOL=any"}};
  expect_each_way(job, R"("$@" | sort)", "1 any\n2 a $b\n3 any\n");
}

TEST_CASE("the local backend neither starts mpirun nor initialises MPI") {
  Job job = actors(3, {"1 synced say_hosts", "0 synced exchange 100000", "0 synced quit_together"});
  job.backend = "local";
  job.environment = {
      {"MPSYSTEM_MPI", "/absent"}, {"UCX_TLS", "none_such"}, {"OMPI_MCA_pml", "none_such"}};
  expect_success(run(job), "shared memory; hosts 0 0 0\n");
}

TEST_CASE("a PE that leaves before the others' next job fails the job") {
  const Job job{
      .arguments = {"sh", "-c",
                    R"(a() { tests/endings/actor '1 synced quit 0'; }; a; [ $MPRUN_PE = 2 ] || a)"},
      .backend = "local"};
  expect_failure(run(job), 1, "exited without joining the job");
}

}  // namespace mpsystem::testing
