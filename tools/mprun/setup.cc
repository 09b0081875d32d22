#include "tools/mprun/setup.h"

#include <sys/resource.h>
#include "tools/mprun/refusal.h"
#include "tools/mprun/supervisor.h"

namespace mpsystem::mprun {
namespace {

void check_limit_on_files(const Plan& plan) {
  const Pe pe_count = plan.pe_count;
  const std::size_t pipes = plan.is_tcp() ? stream_count * plan.hosts.size() : 0;
  rlimit limit{};
  os::checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  if (const rlim_t needed = pe_count + pipes + 48; limit.rlim_max < needed) {
    throw Refusal(std::to_string(pe_count) + " PEs need " + std::to_string(needed) +
                  " open files, but the limit (ulimit -Hn) is " + std::to_string(limit.rlim_max));
  }
}

}  // namespace

int set_up_and_supervise(const Plan& plan, const std::optional<Mpi>& mpi, SignalSet ignored) {
  check_limit_on_files(plan);
  std::vector<int> handled = {SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2};
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGTSTP}) {
    if (!ignored[static_cast<std::size_t>(signal - 1)]) handled.push_back(signal);
  }
  const sigset_t signals = block_signals(handled);
  block_signals({SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU, SIGCONT});

  const MpirunOptions options = mpi ? read_mpirun_options(mpi->is_open_mpi, plan) : MpirunOptions{};
  Launches launches(plan, mpi, options, ignored);
  Listeners listeners(plan.options.host_timeout);
  Starters starters(plan, mpi, options, listeners);
  // Only now, as the agents that it has forked take their limit for the one that the user set.
  raise_limit_on_files();

  return supervise(plan, std::move(launches), std::move(listeners), std::move(starters), signals);
}

}  // namespace mpsystem::mprun
