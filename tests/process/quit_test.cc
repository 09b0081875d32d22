// quit at awkward moments.
#include <future>
#include <list>

#include "tests/process/stage.h"

namespace mpsystem::testing {
namespace {

Environment short_deadline() { return {{"MPSYSTEM_QUIT_TIMEOUT", "2"}}; }

// These jobs mostly wait, so they run side by side.
template <typename Check>
void play_all(const std::vector<Job>& jobs, Check check) {
  std::list<std::future<Outcome>> outcomes;
  for (const Job& job : jobs)
    outcomes.push_back(std::async(std::launch::async, [&] { return run(job); }));
  for (const Job& job : jobs) {
    INFO(shell_line(command_for(job)));
    check(outcomes.front().get());
    outcomes.pop_front();
  }
}

std::vector<Job> on_each_variant(const char* name, const char* argument, unsigned pe_count,
                                 const Environment& environment = {}) {
  std::vector<Job> jobs;
  for (const Variant& variant : variants) {
    jobs.emplace_back(scene(variant, name, argument, environment)).pe_count = pe_count;
  }
  return jobs;
}

TEST_CASE("a collective that has returned on the main PE finishes everywhere") {
  for (const char* const ending : {"quit", "long", "exit"}) {
    play_all(on_each_variant("last_collective", ending, 4), [](const Outcome& outcome) {
      expect_success(outcome, "finished\nfinished\nfinished\n");
    });
  }
}

TEST_CASE("the main PE does not wait for a collective that another PE's quit has cut short") {
  play_all(on_each_variant("last_collective", "left", 4),
           [](const Outcome& outcome) { expect_success(outcome, ""); });
}

TEST_CASE("a call that was refused does not excuse a worker from the next collective") {
  play_all(on_each_variant("collective_after_misuse", "", 2),
           [](const Outcome& outcome) { expect_success(outcome, "finished\n"); });
}

TEST_CASE("a worker tells the main PE that it has finished, though it makes no further call") {
  expect_success(
      scene(variants.front(), "collective_beside_sleeper", "", {{"MPSYSTEM_PROGRESS", "0"}}), "");
}

TEST_CASE("the main PE does not wait for a worker that is in quit") {
  play_all(on_each_variant("leaver_held_up", "", 3),
           [](const Outcome& outcome) { expect_success(outcome, ""); });
}

TEST_CASE("exit waits for no PE that is a thread") {
  expect_success(run(Command{.arguments = {scenes, "thread_exits"}}), "");
}

TEST_CASE("a worker that never comes to the collective is named at the deadline") {
  play_all(on_each_variant("last_collective", "missed", 2, short_deadline()),
           [](const Outcome& outcome) {
             expect_failure(outcome, 1, "no answer from PE 2, which is busy or has not finished");
           });
}

TEST_CASE("a signal handler that quits or exits inside malloc ends the job by the deadline") {
  for (const std::string ending : {"quit 0", "quit 7", "exit"}) {
    play_all(on_each_variant("signal_in_malloc", ending.c_str(), 2, short_deadline()),
             [&](const Outcome& outcome) {
               expect_failure(outcome, ending == "quit 0" ? 1 : 7, "MPSYSTEM_QUIT_TIMEOUT");
               // If it has got as far as telling the main PE, that one may speak first.
               CHECK((mentions(outcome.err,
                               "PE 2: aborting the job: MPSYSTEM_QUIT_TIMEOUT (2 s) passed with "
                               "this PE stuck") ||
                      mentions(outcome.err, "no answer from PE 2")));
             });
  }
}

TEST_CASE("a worker that merely waits in quit has no deadline") {
  play_all(on_each_variant("early_leaver", "", 2, short_deadline()),
           [](const Outcome& outcome) { expect_success(outcome, ""); });
}

}  // namespace
}  // namespace mpsystem::testing
