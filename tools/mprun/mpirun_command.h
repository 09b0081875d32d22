// Finds the mpirun of the library's MPI, and speaks its dialect.
#pragma once

#include <csignal>
#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

struct Mpi {
  std::string mpirun;
  bool is_open_mpi = false;  // or else of MPICH's family
};

// `choice` is as MPSYSTEM_MPI. Throws Refusal.
Mpi find_mpi(const std::string& choice, const Environment& environment);

struct MpirunCommand {
  Environment environment;
  Words words;                    // up to the program
  int on_mpruns_death = SIGTERM;  // or 0

  // Has it run mprun's agents, which find `contact` in their environment.
  void add_agent(const Mpi& mpi, const std::string& contact);
  // For a shell, with the settings in front.
  [[nodiscard]] std::string line(const Words& program) const;
};

// Throws Refusal.
MpirunCommand mpirun_command(const Mpi& mpi, const Plan& plan);

// The network interfaces to which the user has confined mpirun. Empty for any.
Words chosen_interfaces(const Plan& plan);

}  // namespace mpsystem::mprun
