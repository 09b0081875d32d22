// What the user has told mpirun, by --mpirun or by variables, as far as it concerns mprun.
#pragma once

#include "mpsystem/os/tcp.h"
#include "tools/mprun/plan.h"

namespace mpsystem::mprun {

struct MpirunOptions {
  // mprun acts on these in mpirun's place.
  Environment variables;  // set by -genv, -env, -x or mca_base_env_list
  bool has_variable_list = false;
  std::string directory;
  // MPICH's alone. Empty where it uses no ssh or rsh, or no srun.
  std::string remote_shell;
  std::string srun;

  // mpirun still gets these.
  Words rest;
  std::optional<Words> inherited;  // the variables that MPICH gives other hosts, if not all
  Words interfaces;                // empty for any
  os::PortRange ports;
};

inline constexpr const char* variable_list_name = "OMPI_MCA_mca_base_env_list";

MpirunOptions read_mpirun_options(bool is_open_mpi, const Plan& plan);

}  // namespace mpsystem::mprun
