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

}  // namespace mpsystem::mprun
