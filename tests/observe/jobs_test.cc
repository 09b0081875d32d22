// Statistics and traces of real jobs: every way across, every way to end, and clocks that differ.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "tests/observe/trace.h"
#include "tests/support/expect.h"
#include "tests/support/job.h"

namespace mpsystem::testing {
namespace {

Job observed_ring(const std::string& ending, const std::string& trace_path) {
  return {.arguments = {"tests/observe/ring", ending},
          .pe_count = 4,
          .mprun_options = {"--stats", "--trace", trace_path}};
}

void expect_statistics(const Outcome& outcome, const std::string& part) {
  INFO(outcome.describe());
  REQUIRE(outcome.ended_cleanly());
  REQUIRE(outcome.status == 0);
  REQUIRE(mentions(outcome.err, part));
}

void check_ring(const Job& job, int status = 0, int signal = 0) {
  Command command = command_for(job);
  command.cue = "stuck";
  command.on_cue = [signal](pid_t mprun) { kill(mprun, signal); };
  const Outcome outcome = run(command);
  INFO(shell_line(command_for(job)), "\n", outcome.describe());
  REQUIRE(outcome.ended_cleanly());
  CHECK(outcome.status == status);
  CHECK(outcome.out == (signal != 0 ? "stuck\n" : ""));
  for (Pe pe = 1; pe <= 4; ++pe) {
    const std::string heading = "mpsystem: PE " + std::to_string(pe) + ": ran ";
    CHECK(mentions(outcome.err, heading));
    CHECK(outcome.err.find(heading) == outcome.err.rfind(heading));
  }
  const Trace trace = read_trace(job.mprun_options.back());
  CHECK(trace.tracks.size() == 4);
  CHECK(std::ranges::count(trace.arrows, "send TOKEN",
                           [](auto& arrow) { return arrow.send.name; }) == 40);
}

TEST_CASE("each backend and layout is observed") {
  Job job = observed_ring("quit", scratch_path());
  SUBCASE("hybrid") {}
  SUBCASE("local") { job.backend = "local"; }
  SUBCASE("two hosts") { job.layout = Layout::two_hosts; }
  SUBCASE("tcp, with another main rank") {
    job.backend = "tcp";
    job.layout = Layout::two_hosts;
    job.environment["MPSYSTEM_MAIN_RANK"] = "3";
  }
  SUBCASE("mpi over TCP") {
    job.backend = "mpi";
    job.layout = Layout::tcp;
  }
  SUBCASE("a registered backend, with another main rank") {
    job.backend = "sockets";
    job.environment["MPSYSTEM_MAIN_RANK"] = "1";
  }
  SUBCASE("another main rank") { job.environment["MPSYSTEM_MAIN_RANK"] = "2"; }
  check_ring(job);
}

TEST_CASE("a job that fails or exits still writes what it has") {
  check_ring(observed_ring("error", scratch_path()), 9);
  check_ring(observed_ring("main_exit", scratch_path()));
  check_ring(observed_ring("worker_exit", scratch_path()), 1);
}

TEST_CASE("a job that is ended by force gives all that its PEs recorded") {
  for (const char* const backend : {"hybrid", "local", "tcp"}) {
    Job job = observed_ring("crash", scratch_path());
    job.backend = backend;
    job.layout = usual_layout(backend);
    check_ring(job, 137);
    job = observed_ring("deadlock", scratch_path());
    job.backend = backend;
    job.layout = usual_layout(backend);
    for (const int signal : {SIGINT, SIGTERM}) {
      check_ring(job, 128 + signal, signal);
      CHECK(read_trace(job.mprun_options.back()).named(3, "waiting").size() >= 1);
    }
  }
}

TEST_CASE("a full trace of a job that crashes keeps the end") {
  Job job = observed_ring("crash", scratch_path());
  job.arguments.emplace_back("1000");
  job.backend = "local";
  job.environment["MPSYSTEM_TRACE_MEMORY"] = "4k";
  check_ring(job, 137);
  CHECK(read_trace(job.mprun_options.back()).named(2, "events dropped: trace memory full").size() ==
        1);
}

TEST_CASE("a job that is interrupted before it has started gives an empty trace") {
  const std::string path = scratch_path();
  const Job job{.arguments = {"sleep", "100"}, .mprun_options = {"--timeout=0.2", "--trace", path}};
  expect_failure(run(job), 124, "--timeout");
  CHECK(read_trace(path).spans.empty());
}

TEST_CASE("an unwritable path is refused by mprun, or else by start") {
  const std::string path = scratch_path() + "/trace.json";
  const Outcome by_mprun =
      run(Job{.arguments = {"echo", "started"}, .mprun_options = {"--trace", path}});
  expect_failure(by_mprun, 2, path);
  CHECK(by_mprun.out.empty());
  expect_failure(run(Job{.arguments = {"env", "MPSYSTEM_TRACE=" + path, "tests/observe/ring"}}), 1,
                 "PE 1: MPSYSTEM_TRACE: cannot write " + path);
}

TEST_CASE("only the main PE needs the trace's file system") {
  Job job = observed_ring("quit", scratch_path());
  job.layout = Layout::tcp;
  job.arguments = {"sh", "-c", R"([ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" = 0 ] ||
      MPSYSTEM_TRACE=$MPSYSTEM_TRACE.absent/trace; exec tests/observe/ring)"};
  check_ring(job);
}

TEST_CASE("a burst over TCP shows as many messages per frame") {
  const Outcome outcome = run(Job{.arguments = {"tests/observe/ring", "quit", "20000"},
                                  .layout = Layout::tcp,
                                  .mprun_options = {"--stats"}});
  const auto number_after = [&](const std::string& label) {
    expect_statistics(outcome, label);
    return std::stod(outcome.err.substr(outcome.err.find(label) + label.size()));
  };
  const double per_frame = number_after("messages per frame ");
  CHECK(per_frame > 1);
  CHECK(std::abs(per_frame - 20'011 / number_after("frames sent ")) < 0.051);
}

TEST_CASE("Eden's runtime is observed, under its own opcode names") {
  const std::string path = scratch_path();
  const Outcome outcome = run(Job{.arguments = {"examples/eden/squares"},
                                  .pe_count = 3,
                                  .mprun_options = {"--eden", "--stats", "--trace", path}});
  expect_statistics(outcome, "PP_DATA");
  CHECK(outcome.out == "14\n");
  const Trace trace = read_trace(path);
  REQUIRE(trace.arrows.size() == 2);
  CHECK(trace.arrows[0].recv.name == "recv PP_DATA");
}

TEST_CASE("a Haskell program is observed") {
  const std::string path = scratch_path();
  const Outcome outcome = run(Job{.arguments = {"examples/haskell/sumeuler", "100"},
                                  .pe_count = 3,
                                  .mprun_options = {"--stats", "--trace", path}});
  expect_statistics(outcome, "mpsystem: PE 3: ran ");
  CHECK(outcome.out == "3044\n");
  const Trace trace = read_trace(path);
  for (Pe worker = 2; worker <= 3; ++worker) {
    CHECK(std::ranges::count(trace.arrows, worker, [](auto& arrow) { return arrow.send.pe; }) > 0);
    CHECK(std::ranges::count(trace.arrows, worker, [](auto& arrow) { return arrow.recv.pe; }) > 0);
  }
}

TEST_CASE("clocks that are hours apart are aligned") {
  const Outcome trial = run(Command{.arguments = {"unshare", "--time", "--fork", "true"}});
  if (trial.status != 0) {
    std::printf("SKIPPED: cannot make a time namespace here: %s\n", trial.err.c_str());
    return;
  }
  const std::string path = scratch_path();
  Job job = observed_ring("quit", path);
  job.layout = Layout::two_hosts;
  const std::string shift_clock =
      R"(set -- 7200 0 18000 0; shift "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}"
      exec unshare --time --fork --monotonic "$1" tests/observe/ring)";
  job.arguments = {"sh", "-c", shift_clock};
  check_ring(job);

  const std::vector<Trace::Clock> clocks = read_trace(path).clocks;
  const std::vector<std::int64_t> hours_ahead = {0, -2, 3, -2};
  for (std::size_t i = 0; i < hours_ahead.size(); ++i) {
    REQUIRE(clocks.at(i).error.has_value());
    CHECK(std::abs(clocks[i].lead - hours_ahead[i] * 3'600'000'000'000) <= *clocks[i].error);
    CHECK(*clocks[i].error < 1'000'000'000);
  }
  CHECK(clocks[1].lead == clocks[3].lead);
}

}  // namespace
}  // namespace mpsystem::testing
