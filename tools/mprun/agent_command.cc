#include "tools/mprun/agent_command.h"

#include <algorithm>
#include "tools/mprun/login.h"
#include "tools/mprun/notes.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {
namespace {

// An agent may need it to load.
constexpr const char* library_path = "LD_LIBRARY_PATH";

bool mpirun_needs(const std::string& name) {
  static const Words needed = {
      "PATH",    library_path, "HOME",     "USER",          "LOGNAME",    "SHELL",   "TMPDIR",
      "HYDRA_*", "MPIEXEC_*",  "MPIR_*",   "MPICH_*",       "I_MPI_*",    "MV2_*",   "HWLOC_*",
      "OMPI_*",  "OPAL_*",     "ORTE_*",   "PMIX_*",        "PRTE_*",     "SLURM*",  "SRUN_*",
      "PBS_*",   "LSB_*",      "LSF_*",    "EGO_*",         "SGE_*",      "PE_*",    "ARC",
      "JOB_ID",  "LOADL_*",    "MP_CHILD", "SSH_AUTH_SOCK", "KRB5CCNAME", "COBALT_*"};
  return matches_any(name, needed) && name != "SLURM_JWT";  // a password
}

// MPICH sends its daemons its whole environment, even with -genvnone. So does a scheduler's
// launcher, under either MPI.
void withhold_variables(Environment& environment, const Mpi& mpi, const Plan& plan) {
  environment.erase(variable_list_name);
  if (plan.on_this_host || (mpi.is_open_mpi && !has_scheduler(environment))) return;
  keep_only_launchers_variables(environment);
}

// MPICH takes a colon for the start of a count.
Words rename_ipv6_hosts(std::vector<Host>& hosts) {
  Words addresses;
  for (Host& host : hosts) {
    if (!host.is_ipv6()) continue;
    const std::string name = "ipv6-" + std::to_string(addresses.size()) + ".invalid";
    addresses.push_back(name + "=" + host.login());
    host = {name, host.slots};
  }
  return addresses;
}

void stand_in_for_launcher(LauncherCommand& command, const Plan& plan, const MpirunOptions& options,
                           const Words& addresses) {
  if (options.srun.empty() && (plan.on_this_host || options.remote_shell.empty())) return;
  const Login login = options.srun.empty() ? Login{options.remote_shell, false,
                                                   plan.environment.entries(), addresses}
                                           : Login{options.srun, true};
  command.files.push_back(stand_in_for(login, command.environment));
}

// mpirun does not say on which host a program is missing, and MPICH waits for it for ever. A shell
// that cannot fork exits, so the note is sent by a trap, which needs no process.
Words check_of_install() {
  const std::string no_fork =
      cause_of(std::make_error_code(std::errc::resource_unavailable_try_again));
  return {"/bin/sh", "-c",
          joined({"cause=" + shell_word("cannot start a PE: " + no_fork),
                  R"(trap 'read -r host </proc/sys/kernel/hostname; printf "%s\n" ")" +
                      std::string(note::failure) + R"(host $host $cause"' EXIT)",
                  R"(said=$("$0" --version 2>&1))",
                  R"([ "$said" != )" + shell_word(version_line()) + R"( ] || exec "$0" "$@")",
                  R"(cause="cannot run this release of mprun: $said")", "exit 127"},
                 "; ")};
}

}  // namespace

void keep_only_launchers_variables(Environment& environment) {
  std::erase_if(environment, [](const auto& variable) { return !mpirun_needs(variable.first); });
}

LauncherCommand agent_command(const Mpi& mpi, const Plan& plan, const MpirunOptions& options,
                              const std::string& contact) {
  LauncherCommand command = bare_command(mpi, plan);
  withhold_variables(command.environment, mpi, plan);

  std::vector<Host> hosts = plan.hosts;
  const bool has_plain_names = std::ranges::all_of(hosts, &Host::is_plain);
  if (!mpi.is_open_mpi) {
    stand_in_for_launcher(command, plan, options, rename_ipv6_hosts(hosts));
    if (!has_plain_names) command.add({"-disable-hostname-propagation"});
  }
  std::string host_file;
  if (mpi.is_open_mpi && !has_plain_names) {
    for (const Host& host : hosts)
      host_file += host.login() + " slots=" + std::to_string(host.slots) + "\n";
    host_file = command.files.emplace_back(file_holding(host_file)).path();
  }
  command.add(host_options(mpi, hosts, host_file));

  command.add(options.rest);
  if (const std::string path = options.variables.get(library_path); !path.empty())
    command.add(mpi.is_open_mpi ? Words{"-x", library_path + ("=" + path)}
                                : Words{"-env", library_path, path});
  // The agent enters the working directory, so that it can say which host lacks it.
  command.add({mpi.is_open_mpi ? "--wdir" : "-wdir", "/", "-n", std::to_string(plan.pe_count)});
  if (!plan.on_this_host) command.add(check_of_install());
  command.add({own_program(), agent_option, contact});
  return command;
}

}  // namespace mpsystem::mprun
