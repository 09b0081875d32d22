#include "tools/mprun/mpirun_command.h"

#include <algorithm>
#include <filesystem>
#include <sstream>
#include "mpsystem/base/text.h"
#include "tools/mprun/process.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {
namespace {

constexpr std::size_t max_argument_size = 131071;  // Linux's

std::string host_list(const Plan& plan) {
  std::string list;
  for (const Host& host : plan.hosts) {
    list += (list.empty() ? "" : ",") + host.name + ":" + std::to_string(host.slots);
  }
  if (list.size() > max_argument_size) {
    throw Refusal(plan.options.host_file + ": the names add up to over 128 KiB");
  }
  return list;
}

// Variables rather than options, so that the user's own settings win.
void add_open_mpi_options(MpirunCommand& command, const Plan& plan) {
  Environment& environment = command.environment;
  // More PEs than cores are allowed, and none is bound: a PE may have threads. Version 5 ignores
  // the names of version 4, so it is given what those say.
  const std::string oversubscribe =
      environment.emplace("OMPI_MCA_rmaps_base_oversubscribe", "1").first->second;
  const std::string binding =
      environment.emplace("OMPI_MCA_hwloc_base_binding_policy", "none").first->second;
  if (oversubscribe != "0" && lower_case(oversubscribe) != "false") {
    environment.emplace("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
  }
  environment.emplace("PRTE_MCA_hwloc_default_binding_policy", binding);
  // After quit(error) every PE exits non-zero, and the first must not cut the others short.
  environment.emplace("OMPI_MCA_orte_abort_on_non_zero_status", "0");

  // The kernel repeats it for each of mprun's threads, and a second signal makes Open MPI skip its
  // cleaning up. It ends with its agents instead.
  command.on_mpruns_death = 0;

  command.words.insert(command.words.end(), {"--stdin", std::to_string(plan.main_rank)});
  for (const auto& [name, value] : environment) {
    if (name.starts_with("MPSYSTEM_")) command.words.insert(command.words.end(), {"-x", name});
  }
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

MpirunCommand mpirun_command(const Mpi& mpi, const Plan& plan) {
  MpirunCommand command{plan.environment, {mpi.mpirun}};
  Words& words = command.words;
  if (!plan.hosts.empty())
    words.insert(words.end(), {mpi.is_open_mpi ? "--host" : "-hosts", host_list(plan)});
  if (mpi.is_open_mpi) add_open_mpi_options(command, plan);
  words.insert(words.end(), plan.options.for_mpirun.begin(), plan.options.for_mpirun.end());
  words.insert(words.end(), {"-n", std::to_string(plan.pe_count)});
  return command;
}

// The contact holds a key, so it stays off the command line, which every user can read, if it can.
void MpirunCommand::add_agent(const Mpi& mpi, const std::string& contact) {
  environment[contact_variable] = contact;
  const Words filters = {"-genvnone", "-genvlist", "-envnone", "-envlist"};
  if (mpi.is_open_mpi) {
    words.insert(words.end(), {"-x", contact_variable});
  } else if (std::ranges::find_first_of(words, filters) != words.end()) {
    words.insert(words.end(), {"-env", contact_variable, contact});
  }
  words.insert(words.end(), {std::filesystem::read_symlink("/proc/self/exe"), agent_option});
}

std::string MpirunCommand::line(const Words& program) const {
  std::string text;
  for (const auto& [name, value] : environment) {
    if (name == shell_word(name) &&
        (name.starts_with("MPSYSTEM_") || name.starts_with("OMPI_MCA_") ||
         name.starts_with("PRTE_MCA_"))) {
      text += name + "=" + shell_word(value) + " ";
    }
  }
  for (const Words* const part : {&words, &program}) {
    for (const std::string& word : *part) text += shell_word(word) + " ";
  }
  text.back() = '\n';
  return text;
}

Words chosen_interfaces(const Plan& plan) {
  const Words& given = plan.options.for_mpirun;
  const Words options = {"-iface", "oob_tcp_if_include"};
  const auto option = std::ranges::find_first_of(given, options);
  std::string names = given.end() - option > 1 ? option[1] : plan.environment.get("HYDRA_IFACE");
  if (names.empty()) names = plan.environment.get("OMPI_MCA_oob_tcp_if_include");
  Words interfaces;
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');) interfaces.push_back(name);
  return interfaces;
}

}  // namespace mpsystem::mprun
