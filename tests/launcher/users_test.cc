// Who is let in, and jobs that need another user's id. That takes root, and no sandbox.
#include <sys/stat.h>

#include <cstdio>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

bool has_no_other_user() {
  static const bool none = [] {
    const Outcome probe =
        run(Command{.arguments = {"tests/launcher/stranger", "61234", "nothing", ""}});
    if (probe.status != 0)
      std::printf("SKIPPED: cannot become another user: %s\n", probe.err.c_str());
    return probe.status != 0;
  }();
  return none;
}

// mpirun is `script`, in which $contact is what the agent is to be given, and `agent` starts it.
Outcome run_with_mpirun(const std::string& script) {
  const Scratch mpi;
  REQUIRE(mkdir(mpi.path("bin").c_str(), 0700) == 0);
  mpi.write("bin/mpirun", R"(#!/bin/bash
      [[ $1 != --version ]] || exit 0
      mprun=${*: -3:1} contact=${*: -1}
      agent() { "$mprun" --agent "$1"; }
      # The stranger gets in first.
      agent_after() { tests/launcher/stranger "$@" "$contact" | { read -r && agent "$contact" && cat; }; }
      )" + script);
  REQUIRE(chmod(mpi.path("bin/mpirun").c_str(), 0700) == 0);
  return run(Job{.arguments = {"echo", "ran"},
                 .pe_count = 1,
                 .environment = {{"MPSYSTEM_MPI", mpi.directory()}},
                 .mprun_options = {"--mpirun", "-iface lo"}});
}

Outcome run_script(const Job& job, const std::string& script) {
  return run(in_session(command_for(job), script));
}

}  // namespace

TEST_CASE("over TCP, mprun tells nothing to a caller whose key mpirun has not brought") {
  expect_success(run_with_mpirun("agent_after $EUID call_mprun_by_tls"), "ran\nheard nothing\n");
}

TEST_CASE("over TCP, an agent obeys only the holder of mprun's key") {
  expect_success(run_with_mpirun(R"(agent "elsewhere-$contact")"), "ran\n");
  const char* const another_key = R"(IFS=, read -r name timeout port key address <<<"$contact"
      agent "elsewhere-$name,$timeout,$port,${key//[0-9]/A},$address")";
  const Outcome outcome = run_with_mpirun(another_key);
  expect_failure(outcome, 255, "cannot connect to mprun on port");
  CHECK(outcome.out.empty());
}

TEST_CASE("PEs in user namespaces of their own keep their agents") {
  if (run(Command{.arguments = {"unshare", "-r", "true"}}).status != 0) {
    std::puts("SKIPPED: cannot make user namespaces here");
    return;
  }
  for (const char* const tool : {"all=unshare -r", "all=unshare -U", "all=unshare -rpf"}) {
    Job job = actors(2, {"0 synced exchange 8", "1 synced say_hosts", "0 synced quit_together"});
    job.backend = "local";  // whose memory comes from the agent
    job.mprun_options = {"--wrap", tool};
    expect_success(run(job), "shared memory; hosts 0 0\n");
  }
}

TEST_SUITE("another user" * doctest::skip(has_no_other_user())) {
  TEST_CASE("mprun tells nothing to another user who calls as an agent") {
    expect_success(run_with_mpirun("agent_after 61234 call_mprun"), "ran\nheard nothing\n");
  }

  TEST_CASE("an agent passes over another user who has the socket's name") {
    const char* const script =
        R"(tests/launcher/stranger 61234 listen_as_mprun "taken-${contact%%,*}" |
        { read -r && agent "taken-$contact" && cat; })";
    expect_success(run_with_mpirun(script), "ran\nheard nothing\n");
  }

  TEST_CASE("an agent that runs as root tells nothing to another user") {
    const Job job{
        .arguments = {"sh", "-c", "echo $MPRUN_SOCKET; until [ -e $FLAG ]; do sleep 0.02; done"},
        .pe_count = 1};
    expect_each_way(job, R"("$@" >$d/out & await has 1 mprun out
        tests/launcher/stranger 61234 call_agent $(<$d/out); touch $FLAG; wait $!)",
                    "heard nothing\n");
  }

  TEST_CASE("the library tells nothing to another user who has its agent's name") {
    const char* const script = R"(export MPRUN_SOCKET=mprun-pe-test-$$ MPSYSTEM_BACKEND=local
        tests/launcher/stranger 61234 listen_as_agent $MPRUN_SOCKET |
          { read -r && tests/endings/actor '1 synced quit 0' && cat; })";
    expect_success(run_script({}, script), "heard nothing\n");
  }

  TEST_CASE("PEs that give up root keep their agents") {
    Job job = actors(2, {"0 created become_user 61234", "0 synced exchange 8", "1 synced say_hosts",
                         "0 synced quit_together"});
    job.backend = "local";
    expect_success(run(job), "shared memory; hosts 0 0\n");
  }

  TEST_CASE("a host on which the check of the install cannot fork is named") {
    const char* const script = R"(user=$((1000000 + $$))
        exec prlimit --nproc=1 setpriv --reuid=$user --regid=$user --clear-groups "${@: -6}")";
    expect_failure(run_with_mpirun(script), 255, " cannot start a PE: no more processes");
  }

  // Each limit stops the start at another point. Nobody else's processes count against it.
  TEST_CASE("a limit on processes that lets only some start ends the job, and leaves nothing") {
    const char* const script = R"(cp tools/mprun/mprun tests/endings/actor /dev/shm && cd /dev/shm
        user=$((1000000 + $$))
        prlimit --nproc=$LIMIT setpriv --reuid=$user --regid=$user --clear-groups ./mprun "${@:2}"
        status=$?; rm -f /dev/shm/*; exit $status)";
    for (const char* const limit : {"1", "3", "5", "8", "12"}) {
      Job job{.arguments = {"./actor"}, .pe_count = 4, .environment = {{"LIMIT", limit}}};
      CAPTURE(std::string(limit));
      for (const Outcome& outcome : run_each_way(job, script)) {
        CHECK(outcome.status != 0);
        expect_failure(outcome, outcome.status, "mprun: ");
      }
    }
  }
}

}  // namespace mpsystem::testing
