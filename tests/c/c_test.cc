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

TEST_CASE("the token example adds up the PEs' numbers") {
  expect_success(run(Job{.arguments = {"examples/c/token"}, .pe_count = 1}), "1\n");
  expect_success(run(Job{.arguments = {"examples/c/token"}, .pe_count = 4}), "10\n");
}

}  // namespace
}  // namespace mpsystem::testing
