// Jobs on hosts that allow less than usual.
#include <mpi.h>
#include <unistd.h>

#include "tests/support/session.h"

namespace mpsystem::testing {

TEST_CASE("programs that are not dumpable get shared memory") {
  Job job = actors(3, {"0 created stop_being_dumpable", "1 synced say_hosts",
                       "0 synced exchange 100000", "0 synced quit_together"});
  // Root may look into any process, unless it gives that up.
  if (geteuid() == 0) job.mprun_options = {"--wrap", "all=setpriv --bounding-set=-sys_ptrace"};
  const std::vector<Outcome> outcomes = run_each_way(job);
  expect_success(outcomes[0], "shared memory; hosts 0 0 0\n");
  expect_success(outcomes[1], "shared memory; hosts 0 0 0\n");
  expect_success(outcomes[2], "shared memory; hosts 0 0 1\n");

  job.backend = "mpi";
  job.arguments.erase(job.arguments.begin() + 2);
  job.environment["UCX_TLS"] = "^posix";  // as mprun sets it where /dev/shm is small
  expect_success(run(job), "");
}

TEST_CASE("mprun follows a PE that cannot open its agent's descriptors, as in a container") {
  Job job = actors(3, {"2 synced _exit 0"});
  job.mprun_options = {"--wrap", "all=env MPRUN_REPORT=/proc/0/fd/3"};
  for (const Outcome& outcome : run_each_way(job)) expect_failure(outcome, 1, "in mid-job");
}

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 50000000
TEST_CASE("mprun follows a PE in another network namespace, which cannot reach its socket") {
  // The whole job gets a user namespace, in which a PE may make the other.
  if (run(Command{.arguments = {"unshare", "-r", "unshare", "-n", "true"}}).status != 0) {
    std::puts("SKIPPED: cannot make network namespaces here");
    return;
  }
  const auto run_apart = [](const char* part) {
    Job job = actors(2, {part});
    job.backend = "mpi";
    job.environment["UCX_TLS"] = "self,sysv";
    job.environment["UCX_LOG_LEVEL"] = "error";  // it warns that the new loopback is down
    job.mprun_options = {"--wrap", "2=unshare -n"};
    return run(in_session(command_for(job), R"(unshare -r "$@")"));
  };
  expect_success(run_apart("0 synced quit_together"), "");
  expect_failure(run_apart("2 synced _exit 0"), 1, "in mid-job");
}

TEST_CASE("a job over TCP that may run out of descriptors raises its limit, or is refused") {
  Job job = actors(14, {"0 synced quit_together"});
  job.layout = Layout::tcp;
  job.mprun_options = {"--wrap", "all=prlimit --nofile=48:"};
  expect_success(run(job), "");
  job.mprun_options = {"--wrap", "all=prlimit --nofile=48:48"};
  expect_failure(run(job), 1, "the limit (ulimit -n) is 48");
  job.layout = Layout::one_host;
  job.environment["UCX_TLS"] = "^tcp,posix";
  expect_success(run(job), "");
}

TEST_CASE("a job over TCP leaves the program the descriptors that it had") {
  Job job = actors(14, {"0 synced hold_files 100", "0 synced quit_together"});
  job.layout = Layout::tcp;
  job.mprun_options = {"--wrap", "all=prlimit --nofile=128:"};
  expect_success(run(job), "");
}

TEST_CASE("a job on one host ends well where UCX sends large messages over TCP, for want of cma") {
  Job job = actors(3, {"2 synced send_huge_messages 1", "1 synced quit_after_messages 1"});
  job.backend = "mpi";
  job.environment["UCX_TLS"] = "^cma";
  for (int round = 0; round < 3; ++round) expect_success(run(job), "");
}

TEST_CASE("a job ends well if only one PE is told to use TCP") {
  Job job = actors(3, {"0 synced quit_together"});
  job.mprun_options = {"--wrap", "2=env UCX_TLS=tcp,self,sm,cma"};
  job.environment["MPSYSTEM_QUIT_TIMEOUT"] = "10";
  expect_success(run(job), "");
}
#else
TEST_CASE("limits of UCX") { std::puts("SKIPPED: the cases on UCX need an MPICH before 5"); }
#endif

}  // namespace mpsystem::testing
