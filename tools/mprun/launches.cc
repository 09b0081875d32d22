#include "tools/mprun/launches.h"

#include <algorithm>
#include <filesystem>
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

// mpirun or a scheduler may give these a value for each PE or host, which then stands.
bool describes_place(const std::string& name) {
  static const Words patterns = {"PMI_*",
                                 "PMIX_*",
                                 "HYDI_*",
                                 "MPI_LOCAL*",
                                 "SLURM*",
                                 "PBS_*",
                                 "LSB_*",
                                 "SGE_*",
                                 "LOADL_*",
                                 "MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
                                 "CUDA_VISIBLE_DEVICES"};
  return matches_any(name, patterns);
}

std::string working_directory(const MpirunOptions& options) try {
  return options.directory.empty() ? std::filesystem::current_path()
                                   : std::filesystem::absolute(options.directory);
} catch (const std::system_error& failure) {
  throw Refusal(
      "host " + host_name() + " cannot find the working directory: " + failure.code().message(),
      cannot_start);
}

// As plain mpirun would. MPICH's variables replace those of the login on another host, and Open
// MPI's do not. What is not started through a login inherits everything, whatever the options say.
void choose_variables(Launch& launch, const Plan& plan, bool is_open_mpi,
                      const MpirunOptions& options, bool near) {
  const bool through_login = !near && (plan.is_tcp() || !options.remote_shell.empty());
  Environment forced;
  Environment defaults;
  for (const auto& [name, value] : plan.environment) {
    const bool passed =
        !options.inherited || std::ranges::count(*options.inherited, name) > 0 || near;
    if (name.starts_with("MPSYSTEM_")) {
      forced[name] = value;
    } else if (!through_login || (passed && name != "DISPLAY")) {
      (passed && !is_open_mpi && !describes_place(name) ? forced : defaults)[name] = value;
    }
  }
  const bool keeps_pwd = options.directory.empty() && plan.environment.contains("PWD");
  forced["PWD"] = keeps_pwd ? plan.environment.get("PWD") : launch.directory;
  forced.set_all(options.variables);
  for (const auto& [name, value] : plan.options.settings) forced[name] = plan.environment.get(name);
  forced["MPSYSTEM_PES"] = plan.environment.get("MPSYSTEM_PES");
  launch.variables = forced.entries();
  launch.default_variables = defaults.entries();
}

}  // namespace

Launches::Launches(const Plan& plan, const std::optional<Mpi>& mpi, const MpirunOptions& options,
                   SignalSet ignored)
    : plan_(plan) {
  far_.pe_count = plan.pe_count;
  far_.main_rank = plan.main_rank;
  far_.ignored_signals = ignored.reset(SIGCHLD - 1).to_ullong();
  far_.quit_timeout = plan.settings.quit_timeout;
  far_.grace = plan.options.grace;
  far_.offers_survival = plan.options.survive;
  const bool inherits_all = !mpi && (!plan.is_tcp() || plan.launcher == Words{"fork"});
  if (!inherits_all) far_.directory = working_directory(options);
  near_ = far_;
  near_.callers_pipes = inherited_pipes();
  far_.keeps_trace = !plan.settings.trace.empty();
  if (inherits_all) return;
  choose_variables(near_, plan, mpi && mpi->is_open_mpi, options, true);
  choose_variables(far_, plan, mpi && mpi->is_open_mpi, options, false);
}

Launch Launches::of(Pe pe, bool near) const {
  Launch launch = near ? near_ : far_;
  launch.pe = pe;
  launch.command = plan_.command_of(pe);
  launch.has_input = pe == main_pe;
  return launch;
}

}  // namespace mpsystem::mprun
