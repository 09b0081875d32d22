// Work, spans and progress as the C and Haskell interfaces show them.
#include <algorithm>

#include "tests/observe/trace.h"
#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

const std::string tasks = "tests/observe/tasks";

Job observed(const std::vector<std::string>& arguments, const std::string& trace_path) {
  return {.arguments = arguments,
          .pe_count = 3,
          .backend = "local",
          .mprun_options = {"--stats", "--trace", trace_path}};
}

// Once so many PEs are ready, asks for status lines until some match each pattern. Then kills PE 2.
Outcome ask_and_kill(const Job& job, int ready, const std::vector<std::string>& patterns) {
  std::string script =
      R"("$@" >$d/out 2>$d/err & await has )" + std::to_string(ready) + " ready out; n=0\nuntil ";
  for (const std::string& pattern : patterns) script += "has 1 '" + pattern + "' err && ";
  script += R"(true || ((n == 30)); do kill -QUIT $!; await has $((n += 3)) pid err; done
      kill -KILL $(sed -n 's/^mprun: PE 2 .*pid \([0-9]*\):.*/\1/p' $d/err | head -n 1)
      wait $!; echo $?; cat $d/err >&2; ((n < 30)))";
  const Outcome outcome = run(in_session(command_for(job), script));
  INFO(outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.out == "137\n");
  CHECK(outcome.status == 0);
  return outcome;
}

TEST_CASE("what a C runtime says shows in status lines, and outlasts a crash") {
  const std::string path = scratch_path();
  const Outcome outcome = ask_and_kill(
      observed({"tests/observe/marker"}, path), 3,
      {"PE 1 .*[0-9]: in recv for [0-9.]* s; nothing",
       R"(PE 2 .*: working, in recv for .*; spans: "solve\\x0a" for [0-9.]* s (oldest of 2); no)",
       "PE 3 .*: idle, in recv for [0-9.]* s; nothing"});
  CHECK(seconds_in_statistics(outcome.err, 2, "worked ") > 0);
  CHECK(seconds_in_statistics(outcome.err, 3, "worked ") == 0);
  const std::vector<Trace::Span> spans = read_trace(path).named(2, "solve\n");
  CHECK(std::ranges::count(spans, R"({"unfinished":true})", &Trace::Span::args) == 2);
}

TEST_CASE("a Haskell PE that computes looks different from one that is stuck") {
  const std::string path = scratch_path();
  const Outcome outcome = ask_and_kill(
      observed({tasks, "stuck"}, path), 2,
      {"PE 1 .*: idle, in wait for [0-9.]* s; nothing", R"(PE 2 .*: working; spans: "spin" for)",
       R"(PE 3 .*: idle, in wait for .*; spans: "listen" for)"});
  INFO(outcome.err);
  // It has had a second of CPU time, however full the host.
  const double worked = seconds_in_statistics(outcome.err, 2, "worked ");
  CHECK(worked > 0.5);
  CHECK(seconds_in_statistics(outcome.err, 3, "worked ") < worked / 2);
  const Trace trace = read_trace(path);
  CHECK_FALSE(trace.named(2, "working").empty());
  CHECK(trace.named(2, "spin").size() == 1);
}

TEST_CASE("Haskell tasks show by name, or else by their place in the source") {
  const std::string path = scratch_path();
  const Outcome outcome = run(observed({tasks, "names"}, path));
  INFO(outcome.describe());
  REQUIRE(outcome.status == 0);
  const Trace trace = read_trace(path);
  CHECK(std::ranges::count(trace.spans, "pooled", &Trace::Span::name) == 7);
  CHECK(std::ranges::count(trace.spans, "swept", &Trace::Span::name) == 5);
  CHECK(std::ranges::count_if(trace.spans, [](const Trace::Span& span) {
          return span.pe == 2 && span.name.starts_with("Main:");
        }) == 1);
  CHECK(trace.named(1, "Zürich\uFFFD").at(0).args == "{}");
  CHECK(mentions(outcome.err, R"( s  "pooled")"));
}

TEST_CASE("a resumed sweep logs its progress, at a rate that leaves out the journal") {
  const Outcome outcome =
      run(Job{.arguments = {tasks, "resume", scratch_path()}, .backend = "local"});
  INFO(outcome.describe());
  CHECK(outcome.status == 0);
  const std::string start = "runs: 51 of 53, ";
  REQUIRE(outcome.err.starts_with(start));
  CHECK(std::stod(outcome.err.substr(start.size())) <= 6);
  CHECK(outcome.err.substr(start.size() + 3).starts_with("/min, "));
  CHECK(mentions(outcome.err, " s left\nruns: 53 of 53, "));
}

// Each report is the time, the tasks done, and the tasks in all.
void expect_log(std::vector<std::string> reports, const std::string& lines) {
  reports.insert(reports.begin(), {tasks, "log"});
  expect_success(run(Command{.arguments = reports}), lines);
}

TEST_CASE("progress is logged ever more rarely, in units that suit it") {
  expect_log({"(0,0,Just 9)", "(9.9,9,Just 9)"}, "");
  expect_log({"(0,0,Just 80)", "(10,12,Just 80)", "(19,13,Just 80)", "(400,40,Just 80)",
              "(499,41,Just 80)", "(800,80,Just 80)"},
             "12 of 80, 1.2/s, 57 s left\n40 of 80, 6.0/min, 6 min 40 s left\n80 of 80, 6.0/min\n");
  expect_log({"(0,0,Just 900)", "(128,1,Just 900)", "(262144,2,Just 900)", "(265744,2,Just 900)"},
             "1 of 900, 28.1/h, 1 d 7 h left\n2 of 900, 0.7/day, 1362 d 7 h left\n"
             "2 of 900, 0.7/day, 1381 d 0 h left\n");
  expect_log({"(0,0,Nothing)", "(10,0,Nothing)", "(20,50,Nothing)"}, "0\n50, 2.5/s\n");
}

TEST_CASE("a callback that serves a second pool starts its rate afresh") {
  expect_log({"(0,0,Just 8)", "(1,8,Just 8)", "(2,4,Just 8)", "(10,6,Just 8)"},
             "6 of 8, 15.0/min, 8 s left\n");
}

TEST_CASE("progress is logged even if every report has a new total") {
  expect_log({"(0,0,Just 8)", "(5,1,Just 9)", "(10,2,Just 10)", "(15,3,Just 11)"},
             "2 of 10\n3 of 11\n");
}

}  // namespace
}  // namespace mpsystem::testing
