// Where the PEs run: this host, and the allocations of schedulers.
#pragma once

#include "tools/mprun/environment.h"
#include "tools/mprun/host_file.h"

namespace mpsystem::mprun {

// Empty if it leads nowhere.
Words addresses_of(const std::string& name);
// Whether it is this host's name, or leads to one of its addresses, and names no other user.
bool is_this_host(const Host& host);

bool has_slurm(const Environment& environment);
bool has_scheduler(const Environment& environment);
// Whether mpirun will find hosts in the environment.
bool names_hosts(const Environment& environment);

// The tasks on each node of a Slurm allocation. Empty outside one.
std::vector<unsigned> slurm_tasks(const Environment& environment);
// With those as their slots. Throws Refusal.
std::vector<Host> slurm_hosts(const Environment& environment);
// Whether there is a Slurm allocation but no srun to start anything in it, as in a container.
bool lacks_srun(const Environment& environment);

}  // namespace mpsystem::mprun
