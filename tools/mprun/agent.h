// The process that runs one PE for mprun: it passes on the PE's streams and mprun's signals,
// reports how the PE ended, and ends it if mprun goes.
#pragma once

#include <csignal>
#include "tools/mprun/connection.h"
#include "tools/mprun/environment.h"

namespace mpsystem::mprun {

// Tells an agent that mpirun wants it gone. SIGTERM would look like one that its PE has had too.
inline int eviction_signal() { return SIGRTMIN; }

// The status of an agent that has lost mprun's host.
inline constexpr int agent_cut_off = 2;

// `hello` has its rank and its host's name. `host_memory` is for a job that survives, unless mprun
// sends another. Returns an exit status.
int serve_mprun(Link link, Duration host_timeout, Hello hello, Environment environment,
                os::FileDescriptor host_memory);

}  // namespace mpsystem::mprun
