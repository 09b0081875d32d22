#pragma once

#include <list>
#include "tools/mprun/agent_start.h"
#include "tools/mprun/launcher.h"
#include "tools/mprun/mpirun_command.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {

// mprun's children: the launchers that start the job's agents, and the agents that it forks itself.
class Starters {
 public:
  // Agents that start together: all of one host's, or a single one that mprun forks.
  struct Site {
    Ranks ranks;
    const Host* host = nullptr;  // null if it is forked
    Launcher* launcher = nullptr;
  };

  // `mpi` is empty on a backend without it. Throws Refusal.
  Starters(const Plan& plan, const std::optional<Mpi>& mpi, const MpirunOptions& options,
           Listeners& listeners);

  // One mpirun, or one for each host that is not forked.
  [[nodiscard]] std::list<Launcher>& launchers() { return launchers_; }
  [[nodiscard]] std::optional<int> mpirun_status() const {
    return has_mpirun_ ? launchers_.front().status() : std::nullopt;
  }

  // On a backend without MPI.
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
  // Once its launcher has ended, if it had one. Throws Refusal.
  void start_again(const Plan& plan, Site& site, unsigned attempt);

  // After SIGCHLD. Returns whether one of the forked agents has ended.
  bool reap();
  // Once the agents are dismissed; the loop must be calling `reap`. `incomplete` says that some
  // never came or cannot be reached, so that their launcher will not end by itself.
  void await_end(EventLoop& loop, bool incomplete);

 private:
  [[nodiscard]] bool have_ended() const;
  void start_hosts(const Plan& plan, Listeners& listeners);

  void fork_here(const Plan& plan, Listeners& listeners, Ranks ranks, const std::string& host);

  bool has_mpirun_;
  Contact contact_;
  std::vector<Site> sites_;
  std::list<Launcher> launchers_;
  std::vector<pid_t> own_agents_;  // until they are reaped
};

}  // namespace mpsystem::mprun
