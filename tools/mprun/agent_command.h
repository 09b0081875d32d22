// The mpirun command that starts a job's agents. mpirun's links are not encrypted, so it is told
// as little as it needs, and the PEs get the rest from mprun.
#pragma once

#include "tools/mprun/mpirun_command.h"

namespace mpsystem::mprun {

// For a launcher that sends its whole environment in the clear.
void keep_only_launchers_variables(Environment& environment);

// Throws Refusal.
LauncherCommand agent_command(const Mpi& mpi, const Plan& plan, const MpirunOptions& options,
                              const std::string& contact);

}  // namespace mpsystem::mprun
