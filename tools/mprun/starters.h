#pragma once

#include <list>
#include "tools/mprun/launcher.h"
#include "tools/mprun/mpirun_command.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {

// mprun's children: the launchers that start the job's agents, and the agents that it forks itself.
class Starters {
 public:
  // `mpi` is empty on a backend without it. Throws Refusal.
  Starters(const Plan& plan, const std::optional<Mpi>& mpi, const MpirunOptions& options,
           Listeners& listeners);

  // One mpirun, or one for each host that is not forked.
  [[nodiscard]] std::list<Launcher>& launchers() { return launchers_; }
  [[nodiscard]] std::optional<int> mpirun_status() const {
    return has_mpirun_ ? launchers_.front().status() : std::nullopt;
  }

  // After SIGCHLD. Returns whether one of the forked agents has ended.
  bool reap();
  [[nodiscard]] bool have_ended() const;

 private:
  void start_hosts(const Plan& plan, Listeners& listeners);

  bool has_mpirun_;
  std::list<Launcher> launchers_;
  std::vector<pid_t> own_agents_;  // until they are reaped
};

}  // namespace mpsystem::mprun
