#include <algorithm>

#include "tests/support/expect.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

Outcome run_checks(const std::string& backend, int error, unsigned pe_count) {
  return run(
      Job{.arguments = {"tests/c/checks", backend, std::to_string(error)}, .pe_count = pe_count});
}

TEST_CASE("every C function works, and reports misuse instead of throwing") {
  expect_success(run_checks("hybrid", 0, 1), "ok\n");
  expect_success(run_checks("hybrid", 0, 3), "ok\nok\nok\n");
  expect_success(run_checks("mpi", 0, 3), "ok\nok\nok\n");
}

TEST_CASE("a worker's error reaches the others as a notice and becomes the status") {
  const Outcome outcome = run_checks("hybrid", 42, 3);
  expect_failure(outcome, 42, "PE 3");
  CHECK(outcome.out == "ok\nok\nok\n");
}

TEST_CASE("a start that fails says why") {
  expect_failure(run_checks("pigeon", 0, 1), 1, "pigeon");
}

TEST_CASE("the services, the descriptor and concurrent callers work from C") {
  for (const Layout layout : {Layout::one_host, Layout::tcp}) {
    expect_success(run(Job{.arguments = {"tests/c/services"}, .pe_count = 3, .layout = layout}),
                   "ok\n");
  }
  expect_success(run(Job{.arguments = {"tests/c/services", "embedded"}}), "ok\nok\n");
}

Job host_job(const std::string& deed = "true") {
  return {.arguments = {"tests/c/host", "packaging/loadable.so", deed}};
}

TEST_CASE("loading the library and starting a job leave a process as it was") {
  Job job = host_job();
  expect_success(run(job), "");
  job.backend = "local";
  expect_success(run(job), "");
}

TEST_CASE("SIGHUP ends a PE that has no handler") {
  expect_failure(run(host_job("hangup")), 129, "SIGHUP");
}

TEST_CASE("a program that a PE runs is a job of one PE") {
  Job job = host_job("examples/c/token");
  job.environment["MPSYSTEM_MAIN_RANK"] = "1";
  expect_success(run(job), "1\n");
  job.backend = "local";
  expect_success(run(job), "1\n");
}

TEST_CASE("the event loop example answers each line") {
  for (const char* const backend : {"hybrid", "mpi"}) {
    const Outcome outcome = run(
        Job{.arguments = {"examples/c/event_loop"}, .backend = backend, .input = "one\n\nthree"});
    INFO(outcome.describe());
    CHECK((outcome.ended_cleanly() && outcome.status == 0));
    CHECK(std::ranges::count(outcome.out, '\n') == 3);
    for (const char* const line : {"PE 2: 3 bytes", "PE 1: 0 bytes", "PE 2: 5 bytes"}) {
      CHECK(mentions(outcome.out, line));
    }
  }
}

TEST_CASE("the token example adds up the PEs' numbers") {
  expect_success(run(Job{.arguments = {"examples/c/token"}, .pe_count = 1}), "1\n");
  expect_success(run(Job{.arguments = {"examples/c/token"}, .pe_count = 4}), "10\n");
}

}  // namespace
}  // namespace mpsystem::testing
