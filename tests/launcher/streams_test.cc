// The PEs' streams behave as a program's own would.
#include <mpi.h>

#include <cstdio>
#include <map>
#include <sstream>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

void expect_whole_lines(const Outcome& outcome, int pes, int count, bool tagged = false) {
  INFO(outcome.describe());
  CHECK((outcome.ended_cleanly() && outcome.status == 0 && outcome.err.empty()));
  std::map<std::string, int> next;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    const std::string pe = line.substr(0, 4);
    std::string expected = tagged ? pe + ": " : "";
    expected.append(pe).append(" says ").append(std::to_string(next[pe]++)).append(".");
    if (line != expected) FAIL("'", line, "' in place of '", expected, "'");
  }
  CHECK(std::ssize(next) == pes);
  for (const auto& [pe, seen] : next) CHECK(seen == count);
}

// Runs `script` with job control on a terminal, at which `typing` types.
std::string on_terminal(const std::string& typing, const std::string& script) {
  return "cat >$d/script <<'END'\n" + script + "\nEND\n" + R"(
      export -f await has all_are
      { )" +
         typing + R"(; await test -e $d/done; } |
        SHELL=/bin/bash script -qec "bash -m $d/script ${*@Q}; touch $d/done" /dev/null >$d/screen
      cat $d/result)";
}

}  // namespace

TEST_CASE("time that a reader of the output holds a PE up does not count against quit") {
  // With a buffer, since the printing itself does count.
  Job job = actors(2, {"1 synced quit 0", "2 synced buffer_output", "2 synced print_lines 200000"});
  job.environment["MPSYSTEM_QUIT_TIMEOUT"] = "3";
  for (const Outcome& outcome : run_each_way(job, R"(set -o pipefail; "$@" | { sleep 5; cat; })")) {
    expect_whole_lines(outcome, 1, 200'000);
  }
}

TEST_CASE("a crash ends the job while the reader pauses") {
  const Job job =
      actors(2, {"1 synced say_pid", "1 synced print_lines 2000000", "2 synced raise_soon 9"});
  expect_each_way(job,
                  R"("$@" 2>$d/err | { read -r _ pid; await test ! -e /proc/$pid; cat >/dev/null; }
      echo ${PIPESTATUS[0]}; grep -c 'PE 2 .* SIGKILL' $d/err)",
                  "137\n1\n");
}

TEST_CASE("lines are whole, however the PEs buffer them") {
  Job job = actors(4, {"0 synced print_lines 20000", "0 synced quit_together"});
  bool tagged = false;
  SUBCASE("as the library leaves them") {}
  SUBCASE("through a full buffer") {
    job.arguments.insert(job.arguments.begin() + 1, "0 synced buffer_output");
  }
  SUBCASE("tagged") {
    job.mprun_options = {"--tag-output"};
    tagged = true;
  }
  for (const Outcome& outcome : run_each_way(job)) expect_whole_lines(outcome, 4, 20'000, tagged);
}

TEST_CASE("a prompt shows before its answer, and holds nobody up for good") {
  const Job job{
      .arguments = {"sh", "-c", R"(if [ $MPRUN_PE = 1 ]; then printf 'name? '; read n; echo $n
      else until [ -e $FLAG ]; do sleep 0.02; done; echo aside; fi)"}};
  expect_each_way(job, R"({ await has 1 name out; touch $FLAG; await has 1 aside out; echo me; } |
      "$@" >$d/out; cat $d/out)",
                  "name? aside\nme\n");
}

TEST_CASE("streams that are one file keep a PE's order") {
  const Job job{.arguments = {"sh", "-c", "for i in 1 2 3; do echo o$i; echo e$i >&2; done"},
                .pe_count = 1};
  expect_each_way(job, R"("$@" 2>&1)", "o1\ne1\no2\ne2\no3\ne3\n");
}

TEST_CASE("output that cannot be written is a failure") {
  for (const Outcome& outcome : run_each_way({.arguments = {"echo"}}, R"("$@" >/dev/full)")) {
    expect_failure(outcome, 1, "No space left");
  }
}

TEST_CASE("input that the main PE does not read is left for the next program") {
  expect_each_way({.arguments = {"sh", "-c", "read line || true"}, .input = "one\ntwo\n"},
                  R"("$@"; cat)", "two\n");
}

TEST_CASE("a pipe that the caller names as a file reaches the PE") {
  const std::vector<Outcome> outcomes =
      run_each_way({.arguments = {"cat"}, .pe_count = 1}, R"("$@" <(echo text))");
  expect_success(outcomes[1], "text\n");
#if defined(OPEN_MPI)
  std::puts("SKIPPED: Open MPI's mpirun closes the caller's pipes");
#else
  expect_success(outcomes[0], "text\n");
#endif
}

TEST_CASE("a filter that a PE prints through is heard out") {
  const Job job{.arguments = {"bash", "-c", "exec > >(sleep 0.1; cat); echo hello"}, .pe_count = 1};
  expect_each_way(job, R"("$@")", "hello\n");
}

TEST_CASE("--timeout ends the wait for a reader, and says so") {
  const Job job{.arguments = {"head", "-c", "100000", "/dev/zero"},
                .pe_count = 1,
                .mprun_options = {"--timeout", "2"}};
  for (const Outcome& outcome :
       run_each_way(job, R"({ "$@"; echo $? >$FLAG; } | await test -s $FLAG; exit $(<$FLAG))")) {
    expect_failure(outcome, 124, "is dropped");
  }
}

TEST_CASE("mprun does not wait for what a PE leaves behind") {
  const Job job{.arguments = {"sh", "-c", "setsid sleep 200 & echo $! >>$d/pids"}};
  expect_each_way(job, R"("$@" | cat; kill $(<$d/pids))", "");
}

TEST_CASE("a job in the background leaves what is typed to the shell") {
  const Job job{
      .arguments = {"sh", "-c",
                    "echo ready >>$d/out; if read line; then echo PE: $line >>$d/result; fi"}};
  expect_each_way(
      job,
      on_terminal("await has 2 ready out; echo first; await has 1 shell result; echo second", R"(
      "$@" &
      await has 2 ready out; sleep 1; read -r line; echo shell: $line >$d/result
      fg)"),
      "shell: first\nPE: second\n");
}

TEST_CASE("a pager keeps its keys") {
  const Job job{.arguments = {"sh", "-c", "echo ready; until [ -e $FLAG ]; do sleep 0.02; done"}};
  expect_each_way(job, on_terminal("await test -e $d/paging; echo q", R"(
      "$@" | { read -r; stty -echo -icanon </dev/tty; touch $d/paging; sleep 1; head -n 1 </dev/tty >$d/result; touch $FLAG; cat; })"),
                  "q\n");
}

TEST_CASE("a PE's streams are terminals where mprun's are") {
  const Job job{.arguments = {"sh", "-c",
                              "for s in 1 2; do if [ -t $s ]; then echo $s >>$d/result; fi; done"},
                .pe_count = 1};
  expect_each_way(job, on_terminal(":", R"("$@"; "$@" >/dev/null)"), "1\n2\n2\n");
}

TEST_CASE("Ctrl-Z at a terminal stops the PEs") {
  const Job job = actors(2, {"0 synced say_pid", "0 synced await_file", "0 synced quit_together"});
  expect_each_way(job, on_terminal(R"(await has 2 pid out; printf '\32')", R"(
      "$@" >$d/out
      echo $? >$d/result; await all_are T; touch $FLAG; fg; echo $? >>$d/result)"),
                  "148\n0\n");
}

}  // namespace mpsystem::testing
