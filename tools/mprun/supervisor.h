#pragma once

#include "tools/mprun/mpirun_command.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// Runs the job to its end, and returns mprun's status. If a signal ended the job, it dies of that.
// `ignored` are the signals that mprun's caller has it ignore.
int supervise(const Plan& plan, const std::optional<Mpi>& mpi, SignalSet ignored);

}  // namespace mpsystem::mprun
