#include "tools/mprun/mpirun_command.h"

#include <algorithm>
#include <filesystem>
#include "mpsystem/base/text.h"
#include "tools/mprun/process.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

constexpr std::size_t max_argument_size = 131071;  // Linux's

// Variables rather than options, so that the user's own settings win.
void add_open_mpi_settings(LauncherCommand& command) {
  Environment& environment = command.environment;
  // More PEs than cores are allowed, and none is bound: a PE may have threads. Version 5 ignores
  // the names of version 4, so it is given what those say.
  const std::string oversubscribe =
      environment.emplace("OMPI_MCA_rmaps_base_oversubscribe", "1").first->second;
  const std::string binding =
      environment.emplace("OMPI_MCA_hwloc_base_binding_policy", "none").first->second;
  if (oversubscribe != "0" && lower_case(oversubscribe) != "false") {
    // Without "slot" it would put every PE on the first host.
    environment.emplace("PRTE_MCA_rmaps_default_mapping_policy", "slot:oversubscribe");
  }
  environment.emplace("PRTE_MCA_hwloc_default_binding_policy", binding);
  // After quit(error) every PE exits non-zero, and the first must not cut the others short.
  environment.emplace("OMPI_MCA_orte_abort_on_non_zero_status", "0");

  // The kernel repeats it for each of mprun's threads, and a second signal makes Open MPI skip its
  // cleaning up. It ends with its agents instead.
  command.on_mpruns_death = 0;
}

}  // namespace

Mpi find_mpi(const std::string& choice, const Environment& environment) {
  const bool is_prefix = choice.starts_with('/');
  if (!is_prefix && choice != "mpich" && choice != "openmpi") {
    throw Refusal("MPSYSTEM_MPI must be mpich, openmpi or an absolute prefix, not '" + choice +
                  "'");
  }
  // Plain mpirun could belong to either.
  const std::string mpirun =
      is_prefix ? (std::filesystem::path(choice) / "bin/mpirun").string() : "mpirun." + choice;
  if (is_prefix ? !is_executable_file(mpirun) : !environment.find_on_path(mpirun)) {
    throw Refusal(
        "cannot find " + mpirun + "; install it, or set MPSYSTEM_MPI to the library's MPI",
        cannot_find);
  }
  if (!is_prefix) return {mpirun, choice == "openmpi"};
  return {mpirun,
          output_of({mpirun, "--version"}, environment).find("Open MPI") != std::string::npos};
}

LauncherCommand bare_command(const Mpi& mpi, const Plan& plan) {
  LauncherCommand command{plan.environment, {mpi.mpirun}};
  if (plan.hides_slurm)
    std::erase_if(command.environment, [](auto& each) { return each.first.starts_with("SLURM"); });
  if (mpi.is_open_mpi) add_open_mpi_settings(command);
  // Version 4 otherwise refuses a colon in the names that it abbreviates.
  if (mpi.is_open_mpi && std::ranges::any_of(plan.hosts, &Host::is_ipv6))
    command.environment.emplace("OMPI_MCA_regx", "naive");
  return command;
}

Words host_options(const Mpi& mpi, const std::vector<Host>& hosts, const std::string& file) {
  if (hosts.empty()) return {};
  if (mpi.is_open_mpi && !std::ranges::all_of(hosts, &Host::is_plain)) return {"--hostfile", file};
  Words entries;
  for (const Host& host : hosts) entries.push_back(host.login() + ":" + std::to_string(host.slots));
  const std::string list = joined(entries, ",");
  if (list.size() > max_argument_size) throw Refusal("the hosts' names add up to over 128 KiB");
  return {mpi.is_open_mpi ? "--host" : "-hosts", list};
}

LauncherCommand plain_command(const Mpi& mpi, const Plan& plan) {
  LauncherCommand command = bare_command(mpi, plan);
  command.add(host_options(mpi, plan.hosts, plan.options.host_file));
  if (mpi.is_open_mpi) command.add({"--stdin", std::to_string(plan.main_rank)});
  // Open MPI refuses -x beside a list.
  if (mpi.is_open_mpi && !read_mpirun_options(true, plan).has_variable_list) {
    for (const auto& [name, value] : plan.environment) {
      if (name.starts_with("MPSYSTEM_")) command.add({"-x", name});
    }
  }
  command.add(plan.options.for_mpirun);
  command.add({"-n", std::to_string(plan.pe_count)});
  return command;
}

}  // namespace mpsystem::mprun
