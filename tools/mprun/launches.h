#pragma once

#include "tools/mprun/message.h"
#include "tools/mprun/mpirun_command.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// What each agent is told to run, where, and with which variables.
class Launches {
 public:
  // `mpi` is empty on a backend without it. `ignored` are the signals that the PEs are to ignore.
  Launches(const Plan& plan, const std::optional<Mpi>& mpi, const MpirunOptions& options,
           SignalSet ignored);

  // All but the streams. `near` is as for Agents::is_near.
  [[nodiscard]] Launch of(Pe pe, bool near) const;

 private:
  const Plan& plan_;
  Launch near_;
  Launch far_;
};

}  // namespace mpsystem::mprun
