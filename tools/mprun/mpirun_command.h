// Finds the mpirun of the library's MPI, and speaks its dialect.
#pragma once

#include <csignal>
#include "tools/mprun/mpirun_options.h"

namespace mpsystem::mprun {

struct Mpi {
  std::string mpirun;
  bool is_open_mpi = false;  // or else of MPICH's family
};

// `choice` is as MPSYSTEM_MPI. Throws Refusal.
Mpi find_mpi(const std::string& choice, const Environment& environment);

struct MpirunCommand {
  Environment environment;
  Words words;
  int on_mpruns_death = SIGTERM;            // or 0
  std::vector<os::FileDescriptor> files{};  // which it opens by their paths

  void add(const Words& more) { words.insert(words.end(), more.begin(), more.end()); }
  // For a shell, with the settings in front.
  [[nodiscard]] std::string line(const Words& program) const;
};

// mpirun and its environment, with no option yet.
MpirunCommand bare_command(const Mpi& mpi, const Plan& plan);
// `file` names the same hosts, for Open MPI, whose option takes only plain names. Throws Refusal.
Words host_options(const Mpi& mpi, const std::vector<Host>& hosts, const std::string& file);

// What runs the job without mprun, up to the program. Throws Refusal.
MpirunCommand plain_command(const Mpi& mpi, const Plan& plan);

}  // namespace mpsystem::mprun
