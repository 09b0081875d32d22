// Finds the mpirun of the library's MPI, and speaks its dialect.
#pragma once

#include "tools/mprun/launcher.h"
#include "tools/mprun/mpirun_options.h"

namespace mpsystem::mprun {

struct Mpi {
  std::string mpirun;
  bool is_open_mpi = false;  // or else of MPICH's family
};

// `choice` is as MPSYSTEM_MPI. Throws Refusal.
Mpi find_mpi(const std::string& choice, const Environment& environment);

// mpirun and its environment, with no option yet.
LauncherCommand bare_command(const Mpi& mpi, const Plan& plan);
// `file` names the same hosts, for Open MPI, whose option takes only plain names. Throws Refusal.
Words host_options(const Mpi& mpi, const std::vector<Host>& hosts, const std::string& file);

// What runs the job without mprun, up to the program. Throws Refusal.
LauncherCommand plain_command(const Mpi& mpi, const Plan& plan);

}  // namespace mpsystem::mprun
