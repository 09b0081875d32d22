#pragma once

#include "tools/mprun/agents.h"

namespace mpsystem::mprun {

// Takes the default action of a signal that is blocked.
void suffer(int signal);

// Stops the PEs and then mprun, for a SIGTSTP, and returns once both run again. It runs the loop,
// so it cannot be called from a callback.
void suspend(EventLoop& loop, Agents& agents, const signalfd_siginfo& request);

}  // namespace mpsystem::mprun
