// How a process becomes an agent.
#pragma once

#include "tools/mprun/plan.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {

// For the local backend, before mprun has any thread. Throws Refusal.
std::vector<pid_t> fork_agents(const Plan& plan, Listeners& listeners);

// For `mprun --agent CONTACT`, which is what mpirun starts. Returns an exit status.
int run_agent_under_mpirun(const Contact& contact);

// An agent overwrites the command line, so main must say where that is.
void note_command_line(std::span<char*> arguments);

}  // namespace mpsystem::mprun
