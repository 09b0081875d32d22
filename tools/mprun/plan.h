#pragma once

#include <optional>
#include "mpsystem/base/settings.h"
#include "tools/mprun/hosts.h"
#include "tools/mprun/options.h"

namespace mpsystem::mprun {

// A job that has passed every check that can be made before it starts.
struct Plan {
  Options options;
  Environment environment;  // the PEs'
  Settings settings;        // as they will read them
  Pe pe_count = 0;
  int main_rank = 0;
  // Empty if the choice is mpirun's. On tcp, each is there once, and fills its slots.
  std::vector<Host> hosts;
  Words launcher;  // on tcp
  bool on_this_host = false;
  bool hides_slurm = false;  // from mpirun, which would look for srun

  [[nodiscard]] bool is_tcp() const { return built_in_named(settings.backend) == BuiltIn::tcp; }
  [[nodiscard]] bool needs_mpirun() const {
    return built_in_named(settings.backend) != BuiltIn::local && !is_tcp();
  }
  [[nodiscard]] Pe pe_of_rank(int rank) const;
  [[nodiscard]] Words command_of(Pe pe) const;
};

// Throws Refusal.
Plan make_plan(Options options, Environment environment);

}  // namespace mpsystem::mprun
