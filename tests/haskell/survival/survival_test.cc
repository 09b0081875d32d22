// Runs the Haskell cases that kill workers, each group in the kind of job that it needs.
#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

const std::string cases_program = "tests/haskell/survival/cases";

Job surviving(const std::string& backend, unsigned pe_count, unsigned restarts) {
  return {.pe_count = pe_count,
          .backend = backend,
          .layout = usual_layout(backend),
          .mprun_options = {"--survive", "--restarts", std::to_string(restarts)}};
}

void expect_cases_pass(const std::vector<std::string>& group, unsigned pe_count,
                       unsigned restarts) {
  for (const char* const backend : {"local", "tcp"}) {
    const Scratch counters;
    Job job = surviving(backend, pe_count, restarts);
    job.arguments = {cases_program, counters.directory()};
    job.arguments.insert(job.arguments.end(), group.begin(), group.end());
    const Outcome outcome = run(job);
    INFO(shell_line(command_for(job)), "\n", outcome.describe());
    CHECK(outcome.ended_cleanly());
    CHECK(outcome.status == 0);
    CHECK(outcome.out.ends_with("\nall passed\n"));
  }
}

TEST_CASE("pools run lost tasks again") { expect_cases_pass({"pools"}, 4, 100); }

TEST_CASE("trees of tasks run lost tasks again") { expect_cases_pass({"trees"}, 4, 100); }

TEST_CASE("what a lost PE held is rebuilt, or throws") { expect_cases_pass({"data"}, 4, 100); }

TEST_CASE("a bystander is not blamed") { expect_cases_pass({"one-worker"}, 2, 100); }

TEST_CASE("a job goes on with the workers that are left") {
  expect_cases_pass({"dwindling"}, 4, 0);
  expect_cases_pass({"crashing"}, 3, 0);
  expect_cases_pass({"crashing-ring"}, 3, 0);
  expect_cases_pass({"crashing-ring"}, 2, 1);
}

TEST_CASE("answers are right when workers are killed at seeded moments") {
  for (const char* const seed : {"1", "2"}) expect_cases_pass({"seeded", seed}, 4, 100);
}

TEST_CASE("a worker may be lost before the program starts") {
  Job job = surviving("local", 3, 0);
  job.arguments = {"sh", "-c", "[ $MPRUN_PE != 2 ] && exec examples/haskell/queens 6"};
  const Outcome outcome = run(job);
  INFO(outcome.describe());
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "4\n");
}

TEST_CASE("a worker that is started again from a different binary is refused") {
  const Scratch counters;
  const std::string script = R"sh(
      if mkdir "$1/started-$MPRUN_PE" 2>/dev/null; then exec "$0" "$1" pools; fi
      exec examples/haskell/queens 6)sh";
  Job job = surviving("local", 2, 100);
  job.arguments = {"sh", "-c", script, cases_program, counters.directory()};
  expect_failure(run(job), 1, "started again from a different binary");
}

}  // namespace
}  // namespace mpsystem::testing
