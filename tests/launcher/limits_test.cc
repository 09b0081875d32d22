// Jobs on hosts that allow less than usual.
#include <mpi.h>

#include "tests/support/session.h"

namespace mpsystem::testing {

TEST_CASE("programs that are not dumpable get shared memory") {
  Job job = actors(3, {"0 created stop_being_dumpable", "1 synced say_hosts",
                       "0 synced exchange 100000", "0 synced quit_together"});
  // Root may look into any process, unless it gives that up.
  if (geteuid() == 0) job.mprun_options = {"--wrap", "all=setpriv --bounding-set=-sys_ptrace"};
  expect_both_ways(job, R"("$@")", "shared memory; hosts 0 0 0\n");
}

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 50000000
TEST_CASE("a job over TCP that may run out of descriptors raises its limit, or is refused") {
  Job job = actors(14, {"0 synced quit_together"});
  job.layout = Layout::tcp;
  job.mprun_options = {"--wrap", "all=prlimit --nofile=48:"};
  expect_success(run(job), "");
  job.mprun_options = {"--wrap", "all=prlimit --nofile=48:48"};
  expect_failure(run(job), 1, "the limit (ulimit -n) is 48");
}
#endif

}  // namespace mpsystem::testing
