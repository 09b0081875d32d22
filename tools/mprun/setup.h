#pragma once

#include "tools/mprun/mpirun_command.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// Readies mprun's own process, starts the agents, and returns what `supervise` does.
// `ignored` are the signals that mprun's caller has it ignore.
int set_up_and_supervise(const Plan& plan, const std::optional<Mpi>& mpi, SignalSet ignored);

}  // namespace mpsystem::mprun
