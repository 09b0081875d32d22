// Other tests trust run() to notice hangs and leftovers, so it has to be seen noticing them.
#include <doctest/doctest.h>

#include "tests/support/command.h"

namespace mpsystem::testing {

TEST_CASE("run returns the status and both streams") {
  const Outcome outcome = run(Command{.arguments = {"sh", "-c", "cat; echo $WORD >&2; exit 3"},
                                      .environment = {{"WORD", "err"}},
                                      .input = "in"});
  CHECK(outcome.status == 3);
  CHECK(outcome.out == "in");
  CHECK(outcome.err == "err\n");
  CHECK(outcome.ended_cleanly());
}

TEST_CASE("run ends a command at its time limit") {
  const Outcome outcome =
      run(Command{.arguments = {"sleep", "100"}, .time_limit = std::chrono::seconds(1)});
  CHECK(outcome.timed_out);
  CHECK(outcome.status != 0);
}

TEST_CASE("run finds a process and shared memory that were left behind") {
  const Outcome probe = run(Command{.arguments = {"true"}});
  if (!probe.shared_memory_checked) std::puts("SKIPPED: no namespaces to find shared memory in");
  const std::string memory = probe.shared_memory_checked ? "touch /dev/shm/x; ipcmk -M 64;" : "";
  const Outcome outcome = run(Command{.arguments = {"sh", "-c", memory + "setsid sleep 100 &"}});
  INFO(outcome.describe());
  REQUIRE(outcome.leftovers.size() == (memory.empty() ? 1 : 3));
  CHECK(outcome.leftovers[0].ends_with("(sleep)"));
}

}  // namespace mpsystem::testing
