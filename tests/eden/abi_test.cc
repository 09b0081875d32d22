// Runs the pretend runtime's scenarios as real jobs. A scenario checks what its PEs can see, and
// the cases here check how the job ended. BUILD chooses the program and the backend.
#include <doctest/doctest.h>

#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  REQUIRE_MESSAGE(value != nullptr, name);
  return value;
}

std::string flag_directory() {
  std::string path = variable("TEST_TMPDIR") + "/flags.XXXXXX";
  REQUIRE(mkdtemp(path.data()) != nullptr);
  return path;
}

Job scenario(const std::string& name, unsigned pe_count = 2) {
  return {.arguments = {variable("RUNTIME"), name, flag_directory()},
          .pe_count = pe_count,
          .backend = variable("BACKEND"),
          .layout = usual_layout(variable("BACKEND")),
          .mprun_options = {"--eden"}};
}

Job with_count(const std::string& count) {
  Job job = scenario("nothing");
  job.mprun_options.clear();
  job.arguments.insert(job.arguments.begin() + 1, count);
  return job;
}

std::string succeeds(const Job& job) {
  const Outcome outcome = run(job);
  INFO(shell_line(command_for(job)), "\n", outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  return outcome.out;
}

int fails(const Job& job, std::initializer_list<std::string_view> messages) {
  const Outcome outcome = run(job);
  INFO(shell_line(command_for(job)), "\n", outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.status != 0);
  CHECK(outcome.err.find("tests/eden/") == std::string::npos);  // no EXPECT failed
  for (const std::string_view message : messages) {
    CHECK_MESSAGE(outcome.err.find(message) != std::string::npos, std::string(message));
  }
  return outcome.status;
}

TEST_CASE("order: start and sync set the globals") {
  const std::string out = succeeds(scenario("order", 3));
  for (const char* line : {"PE 1 of 3\n", "PE 2 of 3\n", "PE 3 of 3\n"}) {
    CHECK(out.find(line) != std::string::npos);
  }
}

TEST_CASE("order: a failed start or a call out of order ends the process") {
  Job job = scenario("nothing", 1);
  job.environment["MPSYSTEM_QUIT_TIMEOUT"] = "soon";
  CHECK(fails(job, {"MPSYSTEM_QUIT_TIMEOUT"}) == 254);
  CHECK(fails(scenario("probe_before_start", 1), {"MP_probe was called before MP_start"}) == 254);
  CHECK(fails(scenario("send_before_sync", 1), {"PE 1", "sync"}) == 254);
  CHECK(fails(scenario("recv_after_quit", 1), {"MP_recv was called after"}) == 254);
}

TEST_CASE("arguments: the count goes, and nothing else") {
  Job job = with_count("2");
  job.arguments.insert(job.arguments.end(), {"2", "", "a b", "+RTS", "-N4"});
  CHECK(succeeds(job) == "[2][][a b][+RTS][-N4]");
  succeeds(with_count("0"));
}

TEST_CASE("arguments: a wrong or missing count stops the job") {
  CHECK(fails(with_count("3"), {"asks for 3 PEs, but the job has 2"}) == 254);
  fails(with_count("2x"), {"must be the number of PEs, but it is \"2x\""});
  Job job = with_count("");
  job.arguments.resize(1);
  fails(job, {"must be the number of PEs, but it is missing", "mprun --eden"});
}

TEST_CASE("opcodes: all arrive in order, and no internal message does") {
  succeeds(scenario("opcodes"));
  Job traced = scenario("opcodes");
  traced.environment = {{"MPSYSTEM_TRACE", "/dev/null"}, {"MPSYSTEM_STATS", "1"}};
  const Outcome outcome = run(traced);
  INFO(outcome.describe());
  CHECK(outcome.status == 0);
  for (const char* name : {"PP_READY", "PP_FINISH", "PP_TERMINATE", "PP_PACKET", "opcode 95"}) {
    CHECK(outcome.err.find(name) != std::string::npos);
  }
}

TEST_CASE("misuse names the PE and the cause") {
  CHECK(fails(scenario("reserved_opcode"), {"PE 2: ", "opcode 240"}) == 254);
  CHECK(fails(scenario("no_such_pe"), {"PE 2: ", "PE 3"}) == 254);
  if (variable("RUNTIME").ends_with("words")) {
    CHECK(fails(scenario("negative_size"), {"PE 1: the size is negative: -3"}) == 254);
  }
}

TEST_CASE("sizes: from nothing to well past the pack buffer, in the ABI's unit") {
  succeeds(scenario("sizes"));
  succeeds(scenario("units"));
}

TEST_CASE("sizes: a message over capacity ends the job") {
  CHECK(fails(scenario("over_capacity"), {"PE 2: ", "80 bytes", "72 bytes"}) == 254);
}

TEST_CASE("refusal: the byte ABI waits 1 ms or for an arrival; the word ABI never refuses") {
  succeeds(scenario("full_receiver"));
}

TEST_CASE("PP_TERMINATE: never refused, never waits, and keeps its place") {
  succeeds(scenario("terminate_then_probe"));
  succeeds(scenario("terminate_then_recv"));
  succeeds(scenario("terminate_then_data"));
  succeeds(scenario("terminate_then_quit"));
  succeeds(scenario("terminate_to_two_peers", 3));
}

TEST_CASE("own PE") { succeeds(scenario("own_pe")); }

TEST_CASE("probing: an empty probe says no, and a blocked receive sleeps") {
  succeeds(scenario("idle"));
}

TEST_CASE("starvation: a no after 256 messages") { succeeds(scenario("starvation", 1)); }

TEST_CASE("starvation: a pause after 16 MiB, which hides no PP_FINISH") {
  succeeds(scenario("pause_for_threads", 1));
}

TEST_CASE("packing: malloc keeps the buffer, unless the user has chosen otherwise") {
  Job job = scenario("packing", 1);
  CHECK(succeeds(job) == "kept");
  for (const Environment& choice : {Environment{{"MPSYSTEM_EDEN_MALLOC", "off"}},
                                    Environment{{"MALLOC_TRIM_THRESHOLD_", "4096"}},
                                    Environment{{"GLIBC_TUNABLES", "glibc.malloc.mmap_max=100"}}}) {
    job.environment = choice;
    CHECK(succeeds(job) == "returned");
  }
}

// Every scenario that succeeds is told to finish.
TEST_CASE("PP_FINISH: a worker may quit first") { succeeds(scenario("worker_quits_first", 3)); }

TEST_CASE("PP_FINISH: it overtakes data") { succeeds(scenario("finish_overtakes")); }

TEST_CASE("ways into MP_quit: harmless ones") {
  succeeds(scenario("calls_after_quit"));
  succeeds(scenario("quit_with_queue"));
  succeeds(scenario("signal_between_calls"));
  succeeds(scenario("quit_in_child"));
}

TEST_CASE("a forked child's calls leave the job alone") {
  const Outcome outcome = run(scenario("calls_in_child"));
  INFO(outcome.describe());
  CHECK((outcome.ended_cleanly() && outcome.status == 0));
  CHECK(
      outcome.err ==
      "mpsystem: PE 1: MP_recv was called in a child made by fork, which is no part of the job\n");
}

// Every PE fails alike, and whichever is first says so.
TEST_CASE("ways into MP_quit: before sync") {
  fails(scenario("quit_before_sync"), {"quit with error 1"});
}

TEST_CASE("ways into MP_quit: from within another call") {
  fails(scenario("signal_within_recv"), {"PE 2", "interrupted"});
  fails(scenario("signal_within_quit"), {"PE 2", "interrupted"});
}

TEST_CASE("skipping MP_quit") {
  succeeds(scenario("main_exits"));
  succeeds(scenario("exit_before_sync"));
  fails(scenario("worker_exits"), {"PE 2", "exit"});
  fails(scenario("exit_with_queue"), {"PE 2", "exit"});
}

TEST_CASE("exit status: an error reaches the other PE and fails the job") {
  fails(scenario("main_fails"), {"PE 1"});
  fails(scenario("worker_fails"), {"PE 2"});
}

TEST_CASE("timer: every wait survives SIGVTALRM") { succeeds(scenario("timer")); }

TEST_CASE("the example in the manual") {
  Job job = scenario("", 4);
  job.arguments = {"examples/eden/squares"};
  CHECK(succeeds(job) == "30\n");
}

}  // namespace
}  // namespace mpsystem::testing
