// The hosts of a job of the tcp backend, for which mprun does what mpirun does for the others.
#pragma once

#include "tools/mprun/launcher.h"
#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

// Whether mprun forks that host's agents itself.
bool is_forked(const Plan& plan, const Host& host);

// What runs `words` on a host that is not.
LauncherCommand command_for_host(const Plan& plan, const Host& host, const Words& words);

// For --dry-run: a comment for each host.
std::string describe_hosts(const Plan& plan);

// Where each rank is to listen, and be called.
class Seats {
 public:
  explicit Seats(const Plan& plan);

  // As launcher::Seat::text. `addresses` are those that its agent has found on its host.
  [[nodiscard]] std::string of(int rank, const Words& addresses) const;

 private:
  const Plan& plan_;
  std::vector<std::uint32_t> hosts_;  // by rank
  std::vector<Words> named_;          // by host: the addresses that its name leads to
};

}  // namespace mpsystem::mprun
