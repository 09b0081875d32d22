#include "tools/mprun/verdict.h"

#include <doctest/doctest.h>

#include <csignal>

namespace mpsystem::mprun {
namespace {

struct Court {
  void ends(Pe pe, const Exit& ending) {
    verdict.note_ending(pe, "PE " + std::to_string(pe), ending);
  }

  std::string said;
  std::optional<Duration> delay;
  Verdict verdict{2,
                  {[this](const std::string& line) { said += line + "\n"; },
                   [this](Duration time) { delay = time; }}};
};

TEST_CASE_FIXTURE(Court, "the first failure is the job's, and those that it causes are not told") {
  ends(2, {Phase::joined, 139, SIGSEGV});
  ends(1, {Phase::joined, 143, SIGTERM});
  CHECK(delay == Duration::zero());
  CHECK(verdict.conclude(9) == 139);
  CHECK(said == "PE 2 was killed by SIGSEGV\n");
}

TEST_CASE_FIXTURE(Court, "a failure before start leaves the others time to explain") {
  ends(2, {Phase::outside, 3});
  CHECK(delay == Verdict::time_to_explain);
  CHECK(verdict.conclude(0) == 3);
}

TEST_CASE_FIXTURE(Court, "leaving early is a failure only once another PE has joined") {
  ends(2, {Phase::outside});
  CHECK_FALSE(delay);
  verdict.note_join(1);
  CHECK(verdict.conclude(0) == 1);
  CHECK(said == "PE 2 exited without joining the job\n");
}

TEST_CASE_FIXTURE(Court, "after quit the others run on, and the main PE's status comes first") {
  ends(2, {Phase::left, 5});
  SUBCASE("if it has one") {
    ends(1, {Phase::left, 6});
    CHECK(verdict.conclude(0) == 6);
    CHECK(said.empty());
  }
  SUBCASE("or else the worker is named") {
    ends(1, {Phase::left});
    CHECK(verdict.conclude(0) == 5);
    CHECK(said == "PE 2 exited with status 5 after it left the job\n");
  }
  CHECK_FALSE(delay);
}

TEST_CASE_FIXTURE(Court, "a silent host is named once, even if a PE elsewhere has failed first") {
  ends(1, {Phase::joined, 9});
  verdict.note_silent_host("far", std::chrono::seconds(60));
  verdict.note_silent_host("far", std::chrono::seconds(60));
  CHECK(verdict.conclude(0) == 9);
  CHECK(said ==
        "PE 1 exited with status 9 in mid-job\n"
        "lost host far: nothing has come from it for 60 s (--host-timeout)\n");
}

TEST_CASE_FIXTURE(Court, "a job that mpirun has ended never gives 0") {
  ends(1, {Phase::evicted, 143, SIGTERM});
  ends(2, {Phase::joined, 143, SIGTERM});
  CHECK(verdict.conclude(7) == 7);
  CHECK(verdict.conclude(0) == 1);
  CHECK(said.starts_with("mpirun ended with status 7; 0 of 2 PEs ran"));
}

}  // namespace
}  // namespace mpsystem::mprun
