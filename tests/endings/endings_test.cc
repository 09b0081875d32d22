// A case for each row of the table in docs/endings.md, on every backend for processes.
#include <doctest/doctest.h>

#include <csignal>
#include <future>

#include "tests/support/expect.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

constexpr int any_failure = -1;

struct Ending {
  std::vector<std::string> parts;  // see actor.cc
  int status = 0;
  std::string message{};  // what stderr must mention; with status 0 it must be empty
  Environment environment{};
  std::function<void(pid_t)> when_ready{};
};

Environment short_deadline() { return {{"MPSYSTEM_QUIT_TIMEOUT", "2"}}; }

std::string raises(int pe, int signal, const std::string& stage = "synced") {
  return std::to_string(pe) + " " + stage + " raise " + std::to_string(signal);
}

Command command_of(const Ending& ending, const char* backend) {
  Job job{.arguments = {"tests/endings/actor"},
          .pe_count = 3,
          .backend = backend,
          .layout = usual_layout(backend),
          .environment = ending.environment,
          .mprun_options = {"--grace", "2"}};
  job.arguments.insert(job.arguments.end(), ending.parts.begin(), ending.parts.end());
  Command command = command_for(job);
  command.cue = "ready";
  command.on_cue = ending.when_ready;
  return command;
}

void judge(const Ending& ending, const Outcome& outcome) {
  if (ending.status == 0) {
    expect_success(outcome, "");
  } else if (ending.status == any_failure) {
    expect_failure(outcome, outcome.status != 0 ? outcome.status : 1, ending.message);
  } else {
    expect_failure(outcome, ending.status, ending.message);
  }
}

// Many of these jobs mostly wait, so those of one row run side by side.
std::vector<Outcome> expect_endings(const std::vector<Ending>& endings) {
  struct Running {
    const Ending* ending;
    std::string line;
    std::future<Outcome> outcome;
  };
  std::vector<Running> jobs;
  for (const Ending& ending : endings) {
    for (const char* backend : {"hybrid", "mpi", "local", "tcp"}) {
      const Command command = command_of(ending, backend);
      jobs.push_back({&ending, shell_line(command),
                      std::async(std::launch::async, [command] { return run(command); })});
    }
  }
  std::vector<Outcome> outcomes;
  for (Running& job : jobs) {
    INFO(job.line);
    judge(*job.ending, outcomes.emplace_back(job.outcome.get()));
  }
  return outcomes;
}

// A negative `sign` sends it to the whole process group, as a terminal does.
Ending signalled(int signal, int sign, std::vector<std::string> parts = {}) {
  parts.emplace_back("1 synced say_ready");
  return {.parts = parts, .status = 128 + signal, .when_ready = [=](pid_t mprun) {
            kill(sign * mprun, signal);
          }};
}

}  // namespace

TEST_CASE("the main PE quits") { expect_endings({{{"1 synced quit 0"}}}); }

TEST_CASE("a PE quits with an error") {
  const auto outcomes = expect_endings({{{"2 synced quit 7"}, 7, "PE 2"},
                                        {{"1 synced quit 139"}, 139, "PE 1"},
                                        {{"3 synced quit 256"}, 1, "PE 3"}});
  for (const Outcome& outcome : outcomes) CHECK_FALSE(mentions(outcome.err, "mprun"));
}

TEST_CASE("two PEs quit with errors at once") {
  for (const Outcome& outcome :
       expect_endings({{{"2 synced quit 10", "3 synced quit 20"}, any_failure}})) {
    INFO(outcome.describe());
    CHECK((outcome.status == 10 || outcome.status == 20));
    CHECK(mentions(outcome.err, outcome.status == 10 ? "PE 2" : "PE 3"));
  }
}

TEST_CASE("a PE quits before sync") {
  expect_endings({{{"1 started quit 0"}}, {{"2 started quit 7"}, 7, "PE 2"}});
}

TEST_CASE("a PE quits twice") {
  expect_endings({{{"1 synced quit_twice 0"}}, {{"2 synced quit_twice 7"}, 7, "PE 2"}});
}

TEST_CASE("a signal handler quits between calls") {
  expect_endings({{{"2 synced quit_in_handler 7"}, 7, "PE 2"}});
}

TEST_CASE("a signal handler quits during a call") {
  expect_endings({{{"2 synced quit_in_handler_during_recv 7"}, any_failure, "PE 2"}});
}

TEST_CASE("a forked child quits or exits") {
  expect_endings({{{"0 synced quit_in_child 7", "0 synced exchange 8", "0 synced quit_together"}}});
}

TEST_CASE("the main PE exits without quitting") {
  expect_endings(
      {{{"1 synced exit 0"}}, {{"1 synced return 0"}}, {{"1 synced exit 5"}, 5, "PE 1"}});
}

TEST_CASE("a worker exits without quitting") {
  expect_endings({{{"2 synced exit 0"}, 1, "PE 2"},
                  {{"2 synced return 0"}, 1, "PE 2"},
                  {{"2 synced exit 5"}, 5, "PE 2"}});
}

TEST_CASE("a concurrent PE exits while its other threads are in calls") {
  const Environment concurrent{{"CONCURRENT", "1"}};
  expect_endings({{{"1 synced exit_while_threads_call 0"}, 0, "", concurrent},
                  {{"2 synced exit_while_threads_call 5"}, 5, "without calling quit", concurrent}});
}

TEST_CASE("a PE calls _exit") {
  expect_endings({{{"2 synced _exit 0"}, 1, "PE 2"}, {{"1 synced _exit 5"}, 5, "PE 1"}});
}

TEST_CASE("a PE exits before start") {
  expect_endings({{{"2 created exit 0"}, 1, "PE 2"},
                  {{"1 created exit 5"}, 5, "PE 1"},
                  {{raises(3, SIGKILL, "created")}, 137, "PE 3"}});
}

TEST_CASE("a PE runs out of resources in start") {
  expect_endings({{{"2 created refuse_threads"}, 1, "PE 2: aborting the job: start failed"}});
}

TEST_CASE("every PE exits before start") { expect_endings({{{"0 created exit 0"}}}); }

TEST_CASE("a PE throws") {
  expect_endings({{{"1 synced throw"}, 134, "PE 1"}, {{"2 synced throw"}, 134, "PE 2"}});
}

TEST_CASE("a PE segfaults") {
  expect_endings({{{raises(1, SIGSEGV)}, 139, "PE 1"}, {{raises(2, SIGSEGV)}, 139, "PE 2"}});
}

TEST_CASE("a PE is killed") {
  expect_endings({{{raises(1, SIGKILL)}, 137, "PE 1"}, {{raises(2, SIGTERM)}, 143, "PE 2"}});
}

TEST_CASE("either end of a stream of huge messages quits or is killed") {
  const std::string stream = "2 synced send_huge_messages 1";
  expect_endings({{{stream, "1 synced quit_after_messages 2"}},
                  {{"1 synced raise_soon 9", stream}, 137, "PE 1"},
                  {{"2 synced raise_soon 9", stream}, 137, "PE 2"}});
}

TEST_CASE("two PEs crash at once") {
  for (const Outcome& outcome :
       expect_endings({{{raises(2, SIGKILL), raises(3, SIGABRT)}, any_failure}})) {
    INFO(outcome.describe());
    CHECK((outcome.status == 137 || outcome.status == 134));
    CHECK(mentions(outcome.err, outcome.status == 137 ? "PE 2" : "PE 3"));
  }
}

TEST_CASE("a PE fails after quit") {
  expect_endings({{{"1 synced quit 0", raises(2, SIGKILL, "done")}, 137, "PE 2"},
                  {{"1 synced quit 0", "2 done exit 5"}, 5, "PE 2"}});
}

TEST_CASE("a PE does not exit after a quit that failed") {
  const char* const late = "had not exited MPSYSTEM_QUIT_TIMEOUT after its job failed";
  expect_endings({{{"2 synced hang_at_exit", "2 synced quit 7"}, 7, late, short_deadline()},
                  {{"0 created hang_at_exit", "2 synced quit 7"}, 7, late, short_deadline()}});
}

TEST_CASE("a PE never answers") {
  expect_endings({{{"1 synced quit 0", "3 synced sleep"}, 1, "PE 3", short_deadline()},
                  {{"1 synced sleep", "2 synced quit 7"}, any_failure, "PE 1", short_deadline()}});
}

TEST_CASE("a PE is stopped") {
  expect_endings({{{"1 synced quit 0", raises(3, SIGSTOP)}, 1, "PE 3", short_deadline()},
                  {{raises(1, SIGSTOP)}, 1, "PE 1", short_deadline()}});
}

TEST_CASE("mprun gets SIGINT, SIGTERM or SIGHUP") {
  expect_endings({signalled(SIGINT, 1), signalled(SIGINT, -1), signalled(SIGTERM, 1),
                  signalled(SIGHUP, -1),
                  signalled(SIGTERM, -1, {"0 created ignore " + std::to_string(SIGTERM)})});
}

TEST_CASE("a PE's agent is killed") {
  expect_endings({{{"2 synced kill_parent"}, 1, "lost contact with PE 2"}});
}

TEST_CASE("a PE calls MPI_Abort") {
  const Outcome outcome = run(Job{.arguments = {"tests/endings/actor", "2 synced abort_mpi 7"}});
  expect_failure(outcome, 7, "last words");
}

TEST_CASE("mprun is killed") { expect_endings({signalled(SIGKILL, -1)}); }

TEST_CASE("the job comes up with the wrong number of PEs") {
  for (const char* backend : {"hybrid", "mpi", "local", "tcp"}) {
    const Job job{.arguments = {"env", "MPSYSTEM_PES=3", "tests/endings/actor"},
                  .backend = backend};
    expect_failure(run(job), 1, "should have 3 PEs");
  }
}

}  // namespace mpsystem::testing
