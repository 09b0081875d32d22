// Running jobs over two hosts, and how they end.
#include <csignal>

#include "tests/hosts/two_hosts.h"

namespace mpsystem::testing {

TEST_SUITE("two hosts" * doctest::skip(hosts_are_unavailable())) {
  // Plain MPI hangs in MPI_Finalize in about half of such runs on MPICH 4.0.2.
  TEST_CASE("two PEs on each host exchange messages and end, time after time") {
    const Job job = actors({"1 synced say_hosts", "0 synced exchange 8", "0 synced quit_together"});
    const Job large = actors({"0 synced exchange 1000000", "0 synced quit_together"});
    for (int round = 0; round < 3; ++round) {
      expect_success(run_on_two_hosts(main_pe_near, job), "shared memory; hosts 0 0 1 1\n");
      expect_success(run_on_two_hosts(main_pe_far, large), "");
    }
  }

  TEST_CASE("the PEs of a host find each other, even if MPI does not") {
    Job job = actors({"1 synced say_hosts", "0 synced exchange 8", "0 synced quit_together"});
    job.environment["LONE_RANKS"] = "1";
    expect_success(run_on_two_hosts(main_pe_near, job), "shared memory; hosts 0 0 1 1\n");
  }

  TEST_CASE("a failure on the other host is named") {
    expect_failure(run_on_two_hosts(main_pe_near, actors({"4 synced quit 7"})), 7, "PE 4");
    const Job killed = actors({"3 synced raise " + std::to_string(SIGKILL)});
    expect_failure(run_on_two_hosts(main_pe_near, killed), 137, "PE 3 on far was killed");
    expect_failure(run_on_two_hosts(main_pe_near, actors({"4 created exit 0"})), 1, "PE 4 on far");
  }

  TEST_CASE("a program that the other host lacks is one clear line") {
    const Scratch scratch;
    REQUIRE(run(Command{.arguments = {"cp", "/bin/sleep", scratch.path("nap")}}).status == 0);
    const Job job{.arguments = {scratch.path("nap"), "100"}};
    expect_failure(run(on_two_hosts(scratch, main_pe_near, job)), 127, "on far cannot run");
  }

  TEST_CASE("a host whose /dev/shm is too small for MPI's defaults runs the job") {
    const Job job = actors({"0 synced exchange 8", "0 synced quit_together"});
    const char* shrink = "mount -t tmpfs -o size=16m tmpfs /dev/shm && unset UCX_TLS && \"$@\"";
    expect_success(run_on_two_hosts("10.0.0.1:6\n", job, shrink), "");
  }

  TEST_CASE("a link cut during shutdown ends the job on both hosts") {
    std::vector<std::future<Outcome>> outcomes;
    for (const char* cut : {"4 told cut_link", "0 started cut_link_in_quit 4"}) {
      Job job = actors({cut, "1 synced quit 0"});
      job.environment["MPSYSTEM_QUIT_TIMEOUT"] = "2";
      job.mprun_options = {"--host-timeout", "8"};
      outcomes.push_back(start_on_two_hosts(main_pe_near, job));
    }
    for (std::future<Outcome>& outcome : outcomes) expect_failure(outcome.get(), 1, "mpsystem: PE");
  }

  TEST_CASE("10 MiB of standard input reaches a slow main PE on the other host whole") {
    Job job{.arguments = {"sh", "-c", "sleep 0.5; exec cat"}};
    for (unsigned i = 0; i < 10 << 20; ++i) job.input += static_cast<char>(i % 251);
    const Outcome outcome = run_on_two_hosts(main_pe_far, job);
    INFO(outcome.err);
    CHECK(outcome.ended_cleanly());
    CHECK(outcome.status == 0);
    CHECK((outcome.out == job.input));
  }

  TEST_CASE("a trace comes home from a main PE on the other host, even after an error") {
    const Scratch scratch;
    Job job = actors({"0 synced exchange 8", "2 synced quit 7"});
    job.mprun_options = {"--trace", scratch.path("trace.json")};
    const Outcome outcome = run(on_two_hosts(scratch, main_pe_far, job));
    expect_failure(outcome, 7, "PE 2");
    CHECK_FALSE(mentions(outcome.err, "mprun"));
    CHECK(mentions(scratch.read("trace.json"), "traceEvents"));
  }

  TEST_CASE("status, signals, suspension and records all reach the other host") {
    const Scratch scratch;
    Job job = actors({"0 created note_signal " + std::to_string(SIGUSR2), "0 synced exchange 8",
                      "0 synced say_pid"});
    job.mprun_options = {"--stats", "--trace", scratch.path("trace.json")};
    const Command command = on_two_hosts(scratch, main_pe_far, job, R"("$@" >$d/out 2>$d/err &
        await has 4 pid out; kill -USR2 $!; await has 4 USR2 out
        kill -TSTP $!; await all_are T; kill -CONT $!; await all_are S
        kill -QUIT $!; await has 4 pid err; kill $!; wait $!; status=$?; cat $d/err >&2; exit $status)");
    const Outcome outcome = run(command);
    for (const char* part :
         {"PE 1 on far, pid ", "PE 4 on near, pid ", ": in recv for ", "PE 2: ran "}) {
      expect_failure(outcome, 143, part);
    }
    CHECK(mentions(scratch.read("trace.json"), "PE 2 on host 0"));
  }

  TEST_CASE("standard input reaches any rank that is the main PE") {
    Job job{.arguments = {"cat"}, .environment = {{"MPSYSTEM_MAIN_RANK", "3"}}, .input = "text"};
    expect_success(run_on_two_hosts(main_pe_near, job), "text");
  }
}

}  // namespace mpsystem::testing
