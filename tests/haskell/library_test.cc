// Runs the Haskell cases, and each way for a Haskell job to end.
#include <csignal>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

const std::string cases_program = "tests/haskell/cases";

void expect_cases_pass(const Command& command) {
  const Outcome outcome = run(command);
  INFO(shell_line(command), "\n", outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.status == 0);
  CHECK(outcome.out.ends_with("\nall passed\n"));
  CHECK(outcome.err.empty());
}

TEST_CASE("the cases pass with no launcher") { expect_cases_pass({.arguments = {cases_program}}); }

TEST_CASE("the cases pass on several PEs") {
  const std::vector<std::string> arguments = {cases_program};
  for (const Job& job : {
           Job{.arguments = arguments, .pe_count = 3, .backend = "hybrid"},
           Job{.arguments = arguments, .pe_count = 3, .backend = "mpi"},
           Job{.arguments = arguments, .pe_count = 5, .backend = "local"},
           Job{.arguments = arguments,
               .pe_count = 4,
               .backend = "tcp",
               .layout = Layout::two_hosts},
           Job{.arguments = arguments, .pe_count = 4, .layout = Layout::two_hosts},
           Job{.arguments = {cases_program, "+RTS", "-N2", "-qg"}, .pe_count = 2},
       }) {
    expect_cases_pass(command_for(job));
  }
}

struct Ending {
  std::string how;
  int status;
  std::string message;
};

TEST_CASE("a job ends with the right status while its PEs still stream") {
  for (const char* backend : {"hybrid", "mpi", "local"}) {
    for (const Ending& ending : {
             Ending{"return", 0, ""},
             Ending{"throw", 1, "cases: PE 1: trouble in Zürich\n"},
             Ending{"exit", 7, ""},
             Ending{"await-throws", 1, "cases: PE 3: trouble\n"},
             Ending{"fork-throws", 1, "cases: PE 3: trouble\n"},
             Ending{"worker-exits", 9, ""},
             Ending{"member-exits", 9, ""},
             Ending{"searcher-exits", 9, ""},
             Ending{"worker-succeeds", 0, ""},
             Ending{"second-job", 1, "runJob may be called only once\n"},
         }) {
      const Job job{.arguments = {cases_program, ending.how},
                    .pe_count = 3,
                    .backend = backend,
                    .environment = {{"LC_ALL", "C"}}};
      const Outcome outcome = run(job);
      INFO(shell_line(command_for(job)));
      if (ending.status == 0) {
        expect_success(outcome, "cleaned up\n");
      } else {
        expect_failure(outcome, ending.status, ending.message);
        CHECK(outcome.out == "cleaned up\n");
      }
    }
  }
}

TEST_CASE("Ctrl-C ends the job, and the program cleans up") {
  const std::vector<std::string> arguments = {cases_program, "wait"};
  for (Command command :
       {Command{.arguments = arguments}, command_for({.arguments = arguments, .pe_count = 3})}) {
    command.cue = "waiting";
    command.on_cue = [](pid_t group) { kill(-group, SIGINT); };
    const Outcome outcome = run(command);
    INFO(shell_line(command), "\n", outcome.describe());
    CHECK(outcome.ended_cleanly());
    CHECK(outcome.status == 130);
    CHECK(mentions(outcome.out, "cleaned up\n"));
  }
}

TEST_CASE("what a task has printed is there when another PE is killed") {
  const Outcome outcome =
      run(Job{.arguments = {cases_program, "killed"}, .pe_count = 3, .backend = "local"});
  expect_failure(outcome, 137, "PE 3");
  CHECK(outcome.out == "said\n");
}

// GHC reserves 85% of the limit. Whether glibc finds room for another arena in the rest is chance.
TEST_CASE("a worker that runs out of memory ends the job with status 251") {
  for (const char* const backend : {"local", "hybrid"}) {
    const Job job{
        .arguments = {"sh", "-c", "ulimit -v 1200000; exec \"$@\"", "sh", cases_program, "greedy"},
        .backend = backend,
        .environment = {{"MPSYSTEM_QUIT_TIMEOUT", "0"}, {"MALLOC_ARENA_MAX", "1"}}};
    expect_failure(run(job), 251, "out of memory");
  }
}

void expect_refusal(const Command& command, const std::string& cause) {
  const Outcome outcome = run(command);
  expect_failure(outcome, 1, cause);
  CHECK(outcome.out.empty());
}

TEST_CASE("a PE that runs a different binary is refused before the program starts") {
  const std::string script = R"(
      if [ "${PMI_RANK-$OMPI_COMM_WORLD_RANK}" = 2 ]; then exec examples/haskell/queens; fi
      exec tests/haskell/cases)";
  expect_refusal(command_for({.arguments = {"sh", "-c", script}, .pe_count = 3}),
                 "PE 3 runs a different binary");
}

TEST_CASE("a copy of the binary is the same program") {
  const Job job{
      .arguments = {"sh", "-c", "cp examples/haskell/queens $d/$MPRUN_PE && exec $d/$MPRUN_PE 6"}};
  expect_each_way(job, R"("$@")", "4\n");
}

TEST_CASE("use outside runJob is an error") {
  expect_refusal({.arguments = {cases_program, "outside"}}, "outside runJob");
}

TEST_CASE("GHC still finds a deadlock within the main program") {
  expect_refusal(command_for({.arguments = {cases_program, "deadlock"}}),
                 "PE 1: thread blocked indefinitely");
}

}  // namespace
}  // namespace mpsystem::testing
