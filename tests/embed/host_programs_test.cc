// Whole programs that initialise and finalise MPI themselves.
#include "tests/support/expect.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("embedding checks that MPI is running, and its thread level") {
  expect_success(
      run(Job{.arguments = {"tests/embed/low_thread_level"}, .pe_count = 1}),
      "mpsystem: cannot embed: MPI is not initialised\n"
      "mpsystem: cannot start: MPI's thread level is below MPI_THREAD_SERIALIZED, as the "
      "program chose it. Ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or set "
      "Options::main_thread_only\n"
      "status 0\n"
      "mpsystem: cannot embed: MPI has been finalised\n");
}

TEST_CASE("the example lends its even ranks to a job") {
  expect_success(run(Job{.arguments = {"examples/services/embedded"}, .pe_count = 5}),
                 "rank 4 is PE 1 of 3, whose ranks add up to 6\n");
}

}  // namespace
}  // namespace mpsystem::testing
