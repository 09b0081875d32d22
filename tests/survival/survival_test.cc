// mprun --survive, as its user sees it.
#include "tests/hosts/two_hosts.h"

namespace mpsystem::testing {
namespace {

Job scene(const char* name, const char* restarts, unsigned pe_count = 2) {
  return {.arguments = {"tests/survival/scene_pe", name},
          .pe_count = pe_count,
          .mprun_options = {"--restarts", restarts},
          .time_limit = std::chrono::seconds(30)};
}

// In shared memory, and over TCP.
std::vector<Outcome> run_both_ways(Job job, const std::string& script = R"("$@")") {
  std::future<Outcome> local =
      std::async(std::launch::async,
                 [command = in_session(command_for(job), script)] { return run(command); });
  job.backend = "tcp";
  job.layout = Layout::tcp;
  const Outcome tcp = run(in_session(command_for(job), script));
  return {local.get(), tcp};
}

void expect_survival(const Outcome& outcome, const std::vector<std::string>& out,
                     const std::vector<std::string>& err = {}) {
  INFO(outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.status == 0);
  for (const std::string& part : out) CHECK_MESSAGE(mentions(outcome.out, part), part);
  for (const std::string& part : err) CHECK_MESSAGE(mentions(outcome.err, part), part);
}

// Runs the scene `watch`, and does `deeds` to it once `workers` have said hello.
std::string watching(int workers, const std::string& deeds) {
  return R"("$@" >$d/out 2>$d/err & await has )" + std::to_string(workers) + R"( pid out
      pid_of() { sed -n "s/^PE $1 says pid \([0-9]*\).*/\1/p" $d/out | tail -n 1; }
      agent_of() { sed -n "s/^PE $1 says .* agent //p" $d/out | tail -n 1; }
      )" +
         deeds + R"(
      touch $FLAG; wait $!; status=$?; cat $d/out; cat $d/err >&2; exit $status)";
}

}  // namespace

TEST_CASE("each life's messages come between its return and its loss, and none is stale") {
  Job job = scene("lives_in_order", "2");
  expect_survival(run(in_session(command_for(job), R"("$@")")),
                  {"PE 2 says urgent 0\nPE 2 says data 0\nPE 2 life 0 lost, status 137, expected\n"
                   "PE 2 life 1 back\nPE 2 says urgent 1\nPE 2 says data 1\n"
                   "PE 2 life 1 lost, status 137, expected\nPE 2 life 2 back\nPE 2 says urgent 2\n"
                   "PE 2 says data 2\nPE 2 says PE 1 says fresh\n"});
}

TEST_CASE("a worker that crashes, exits, throws or drops its job is lost") {
  for (const Outcome& outcome : run_both_ways(scene("ways_to_go", "4"))) {
    expect_survival(outcome,
                    {"life 0 lost, status 139, expected\n", "life 1 lost, status 0, expected\n",
                     "life 2 lost, status 7, expected\n", "life 3 lost, status 1, expected\n",
                     "life 4 lost, status 137\n"},
                    {" is lost: it was killed by SIGSEGV\n", " is lost: it exited with status 7\n",
                     " is back, after its restart 4\n"});
  }
}

TEST_CASE("a borrowed message outlasts its sender") {
  expect_survival(run(scene("borrowed_outlasts_sender", "1")), {"life 1 back\nintact\n"});
}

TEST_CASE("services that need a lost life are interrupted, and work with its next") {
  for (const Outcome& outcome : run_both_ways(scene("services_go_on", "1"))) {
    expect_survival(outcome, {"barrier cannot finish: PE 2 has been lost\n",
                              "channel \"pipe\" cannot finish: PE 2 has been lost\n",
                              "quiesce cannot finish: PE 2 has been lost\nsum 10\n"});
  }
}

TEST_CASE("a script that outlasts its worker, or runs it again, hides no loss") {
  for (const char* const script : {"$0 $1 | cat", "$0 $1 || $0 $1"}) {
    Job job = scene("dies_after_forking", "0");
    job.arguments.insert(job.arguments.begin(), {"sh", "-c", script});
    expect_survival(run(job), {"PE 2 life 0 lost, status 137\n"});
  }
}

TEST_CASE("only the first of a script's jobs survives") {
  Job job = scene("just_quit", "1");
  job.arguments.insert(job.arguments.begin(), {"sh", "-c", "$0 $1; $0 $1"});
  for (const Outcome& outcome : run_both_ways(job)) expect_success(outcome, "survives\ndoes not\n");
}

TEST_CASE("a worker that is expected does not stay so when the main PE quits") {
  Job job = scene("restart_is_called_off", "1", 3);
  job.mprun_options.insert(
      job.mprun_options.end(),
      {"--wrap", R"(2=sh -c '[ ! -e $FLAG ] || sleep 100; touch $FLAG; exec "$@"' sh)"});
  expect_survival(run(in_session(command_for(job), R"("$@")")), {"PE 2 life 1 lost, status 0\n"});
}

TEST_CASE("a worker that quits with an error still ends the job") {
  for (const Outcome& outcome : run_both_ways(scene("fail_on_purpose", "3"))) {
    expect_failure(outcome, 9, "quit with error 9");
    CHECK_FALSE(mentions(outcome.err, "is lost"));
  }
}

TEST_CASE("the main PE is never survived") {
  for (const Outcome& outcome :
       run_both_ways(scene("watch", "3"),
                     watching(1, "kill -KILL $(sed -n 's/^main //p' $d/out); wait $!"))) {
    expect_failure(outcome, 137, "was killed by SIGKILL");
  }
}

TEST_CASE("a program that has not asked ends as it would without --survive") {
  for (const char* const stage : {"created", "synced"}) {
    Job job = actors(3, {std::string("2 ") + stage + " raise 9"});
    job.mprun_options = {"--restarts", "3"};
    for (const Outcome& outcome : run_both_ways(job)) {
      expect_failure(outcome, 137, "was killed by SIGKILL");
      CHECK_FALSE(mentions(outcome.err, "is lost"));
    }
  }
  expect_success(run(Job{.arguments = {"echo", "hello"}, .mprun_options = {"--survive"}}),
                 "hello\nhello\n");
}

TEST_CASE("a worker whose agent is killed or told to go comes back") {
  for (const Outcome& outcome : run_both_ways(
           scene("watch", "2", 3), watching(2, R"(kill -KILL $(agent_of 2); await has 3 pid out
           kill $(agent_of 2) $(pid_of 2); await has 4 pid out)"))) {
    expect_survival(outcome,
                    {"PE 2 life 0 lost, status 0\nPE 2 life 1 back\n", "PE 2 life 2 back\n"},
                    {" is lost: mprun has lost contact with its agent\n"});
  }
}

TEST_CASE("status lines, statistics and traces show a loss") {
  Job job = scene("watch", "1", 3);
  job.mprun_options.emplace_back("--stats");
  const std::string deeds = R"(kill -KILL $(pid_of 2); await has 3 pid out
      kill -KILL $(pid_of 3); await has 2 lost out; kill -QUIT $!; await has 3 pid err)";
  for (const Outcome& outcome : run_both_ways(
           job, "export MPSYSTEM_TRACE=$d/trace; trap 'grep -o \"PE 3 is lost\" $d/trace' EXIT; " +
                    watching(2, deeds))) {
    expect_survival(
        outcome, {"PE 3 is lost\n"},
        {", restart 1, pid ", ": is lost: it was killed by SIGKILL\n",
         "spans: \"PE 3 is lost\" for ", " s  \"PE 2 is lost\"\n", ", since restart 1\n"});
  }
}

TEST_CASE("the farms count the same whoever dies") {
  for (const char* const farm : {"examples/farm", "examples/c/c_farm"}) {
    const Job job{
        .arguments = {"sh", "-c",
                      R"([ $MPRUN_PE = 1 ] || exec timeout -s KILL 0.3 "$0"; exec "$0")", farm},
        .pe_count = 3,
        .mprun_options = {"--restarts", "4"}};
    expect_survival(run(job), {"1270607 primes below 20000000\n"}, {"is lost"});
  }
}

TEST_CASE("--survive chooses a backend without MPI, and refuses one with it") {
  Job job{.arguments = {"sh", "-c", "[ $MPRUN_PE != 1 ] || echo $MPSYSTEM_BACKEND $MPSYSTEM_PES"},
          .mprun_options = {"--survive"}};
  expect_success(run(job), "local 2\n");
  job.pe_count = 0;
  job.mprun_options = {"--survive", "--hostfile", "tests/support/2.hosts"};
  expect_success(run(job), "tcp 3\n");
  job.backend = "hybrid";
  expect_failure(run(job), 2, "need the local or tcp backend, not hybrid");
  job.mprun_options = {"--restarts", "many"};
  expect_failure(run(job), 2, "--restarts needs a number");
}

TEST_CASE("a bad setting ends the job, and no worker is started again for it") {
  Job job = scene("watch", "100");
  job.mprun_options.insert(job.mprun_options.end(), {"--wrap", "2=env MPSYSTEM_RING_SIZE=8K"});
  for (const Outcome& outcome : run_both_ways(job)) {
    expect_failure(outcome, 1, "PEs disagree: this one has MPSYSTEM_RING_SIZE=8192");
    CHECK_FALSE(mentions(outcome.err, "is back"));
  }
}

TEST_SUITE("hosts" * doctest::skip(hosts_are_unavailable())) {
  TEST_CASE("quit outwaits a silent host, and no worker elsewhere is blamed for its links") {
    Job job = scene("watch", "0");
    job.backend = "tcp";
    job.environment["MPSYSTEM_QUIT_TIMEOUT"] = "1";
    job.mprun_options.insert(job.mprun_options.end(), {"--host-timeout", "3", "-n", "4"});
    const Outcome outcome =
        run_on_two_hosts(main_pe_near, job, watching(3, "on_far ip address flush dev wire"));
    expect_survival(outcome, {}, {"PE 3 on far is lost", "PE 4 on far is lost"});
    CHECK_FALSE(mentions(outcome.err, "PE 2 "));
  }

  TEST_CASE("a host's workers come back when its link does, or when it is first reached") {
    Job job = scene("watch", "4");
    job.backend = "tcp";
    job.mprun_options.insert(job.mprun_options.end(), {"--host-timeout", "2", "-n", "4"});
    const std::string cut = "on_far ip address flush dev wire; ";
    const std::string mend = "on_far ip address add 10.0.0.2/24 dev wire; ";
    std::future<Outcome> in_mid_run =
        start_on_two_hosts(main_pe_near, job,
                           watching(3, "old=$(pid_of 3); " + cut +
                                           "await has 2 lost out; await test ! -e /proc/$old; " +
                                           mend + "await has 5 pid out"));
    std::future<Outcome> from_start = start_on_two_hosts(
        main_pe_near, job,
        cut + watching(1, "await has 2 lost out; " + mend + "await has 3 pid out"));
    const std::vector<std::string> events = {"PE 3 life 0 lost, status 0\n",
                                             "PE 4 life 0 lost, status 0\n", "PE 3 life 1 back\n",
                                             "PE 4 life 1 back\n"};
    expect_survival(
        in_mid_run.get(), events,
        {"PE 3 on far is lost: nothing has come from its host for 2 s (--host-timeout)\n"});
    expect_survival(from_start.get(), events,
                    {"PE 4 on 10.0.0.2 is lost: ", "PE 4 on far is back"});
  }
}

}  // namespace mpsystem::testing
