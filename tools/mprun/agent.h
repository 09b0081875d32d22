// The process that runs one PE for mprun: it passes on the PE's streams and mprun's signals,
// reports how the PE ended, and ends it if mprun goes. Both functions return an exit status.
#pragma once

#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {

int run_agent(const Contact& contact, int rank, const Environment& environment) noexcept;

// For `mprun --agent`, which is what mpirun starts.
int run_agent_under_mpirun();

}  // namespace mpsystem::mprun
