#pragma once

#include "tools/mprun/launches.h"
#include "tools/mprun/starters.h"

namespace mpsystem::mprun {

// Runs the job to its end, and returns mprun's status. If a signal ended the job, it dies of that.
// `signals` are those that it handles, which the caller has blocked.
int supervise(const Plan& plan, Launches launches, Listeners listeners, Starters starters,
              const sigset_t& signals);

}  // namespace mpsystem::mprun
