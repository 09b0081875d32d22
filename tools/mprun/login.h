// mprun in the place of the ssh or srun with which MPICH starts its daemons. It prepares the real
// one's command and environment, and then becomes it.
#pragma once

#include <tuple>
#include "mpsystem/os/file_descriptor.h"
#include "tools/mprun/environment.h"

namespace mpsystem::mprun {

struct Login {
  std::string program;
  bool is_srun = false;
  Words environment{};  // NAME=VALUE: the user's, which mpirun has not been given
  Words addresses{};    // NAME=ADDRESS, for hosts that mpirun knows under a made-up name

  auto fields() { return std::tie(program, is_srun, environment, addresses); }
};

// Changes mpirun's environment so that it calls mprun. The file must outlive mpirun.
[[nodiscard]] os::FileDescriptor stand_in_for(Login login, Environment& mpiruns);
// Undoes that, in an environment that has come down from mpirun.
void forget_stand_in(Environment& environment);

bool is_called_for_login(const Words& arguments);
// Returns only if it fails.
int log_in(Words arguments);

}  // namespace mpsystem::mprun
