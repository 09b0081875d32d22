// A child made by fork is no part of its parent's job.
#include "tests/process/stage.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("a child's calls fail or do nothing, and its parent's messages arrive") {
  for (const Variant& variant : variants) {
    for (const char* const how : {"fork", "_Fork"}) {
      expect_success(scene(variant, "fork_calls", how), "one\ntwo\n");
      expect_success(scene(variant, "fork_services", how), "1\n2\n");
    }
  }
}

TEST_CASE("so they do when another thread was in a call") {
  for (const Variant& variant : variants) expect_success(scene(variant, "fork_beside_call"), "");
  expect_success(scene(variants.front(), "fork_c_threads"), "");
}

TEST_CASE("a child's calls are not in its parent's trace") {
  play(scene(variants.front(), "fork_calls", "fork", {{"MPSYSTEM_TRACE", "/dev/stdout"}}),
       [](const Outcome& outcome) {
         INFO(outcome.describe());
         CHECK(outcome.status == 0);
         CHECK(mentions(outcome.out, "traceEvents"));
         CHECK_FALSE(mentions(outcome.out, R"("name":"flush")"));
         CHECK_FALSE(mentions(outcome.out, R"("name":"wait")"));
       });
}

TEST_CASE("a child can start a job of its own, but not on its parent's MPI") {
  expect_success(scene({"local", "plain"}, "fork_new_job"), "a job of 1\n");
  expect_success(scene({"hybrid", "plain"}, "fork_new_job"),
                 "mpsystem: cannot start in a child made by fork: MPI belongs to its parent\n");
}

}  // namespace
}  // namespace mpsystem::testing
