// How a process becomes an agent.
#pragma once

#include "tools/mprun/plan.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {

// Those of one host.
struct Ranks {
  Pe first = 0;
  Pe count = 0;
};

// On this host, which they call `host`, before mprun has any thread. Throws Refusal.
std::vector<pid_t> fork_agents(const Plan& plan, Listeners& listeners, Ranks ranks,
                               const std::string& host);

// On another host of the tcp backend: the command that its launcher runs there, and what that does.
inline constexpr const char* hosts_agents_option = "--agents";
Words hosts_agents_words(const Contact& contact, Ranks ranks, Pe pe_count, unsigned attempt = 0);
int run_hosts_agents(const Words& arguments);

// For `mprun --agent CONTACT`, which is what mpirun starts. Returns an exit status.
int run_agent_under_mpirun(const Contact& contact);

// An agent overwrites the command line, so main must say where that is.
void note_command_line(std::span<char*> arguments);

}  // namespace mpsystem::mprun
