#include "tools/mprun/plan.h"

#include <fcntl.h>
#include <algorithm>
#include <filesystem>
#include <numeric>
#include "mpsystem/base/pe_number.h"
#include "mpsystem/base/text.h"
#include "mpsystem/os/cores.h"
#include "mpsystem/os/file_descriptor.h"
#include "tools/mprun/interfaces.h"
#include "tools/mprun/process.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

namespace fs = std::filesystem;

std::size_t slots_of(const std::vector<Host>& hosts) {
  const auto add = [](std::size_t sum, const Host& host) { return sum + host.slots; };
  return std::accumulate(hosts.begin(), hosts.end(), 0UL, add);
}

// For the PEs that find no slot.
void add_slots(Plan& plan) {
  for (std::size_t placed = slots_of(plan.hosts); placed < plan.pe_count;) {
    const std::size_t before = placed;
    for (Host& host : plan.hosts) {
      if (placed == plan.pe_count || host.slots == host.max_slots) continue;
      ++host.slots;
      ++placed;
    }
    if (placed == before) {
      throw Refusal(plan.options.host_file + ": max_slots allows " + std::to_string(placed) +
                    " PEs in all, not " + std::to_string(plan.pe_count));
    }
  }
}

// mpirun goes by ssh to this host under most of its names, and MPICH has the other hosts call back
// by the name that it is given. A scheduler has its own names, and loopback addresses alone may
// stand for several hosts.
void rename_this_host(Plan& plan, bool is_alone) {
  for (Host& host : plan.hosts) {
    if (!host.is_plain() && is_this_host(host))
      host = {host.is_ipv6() ? "localhost" : host.name, host.slots};
    if (has_scheduler(plan.environment) && !plan.hides_slurm) continue;
    const std::string name = lower_case(host.name);
    const bool loops_back = name.starts_with("127.") && is_this_host(host);
    if (is_alone) {
      if (!loops_back) host.name = "localhost";
    } else if (host.is_plain() &&
               (loops_back || name == "localhost" || name == lower_case(host_name()))) {
      host.name = host_name();
    }
  }
}

std::size_t default_pe_count(const Plan& plan) {
  if (!plan.hosts.empty()) return slots_of(plan.hosts);
  const std::vector<unsigned> tasks = slurm_tasks(plan.environment);
  if (tasks.empty() || (!plan.needs_mpirun() && tasks.size() > 1)) {
    return os::Cores::of_this_thread().count();
  }
  return std::accumulate(tasks.begin(), tasks.end(), 0UL);
}

Pe checked_pe_count(const Plan& plan) {
  const std::size_t count = plan.options.pe_count ? *plan.options.pe_count : default_pe_count(plan);
  if (count > max_pes) {
    throw Refusal("the number of PEs must be from 1 to " + std::to_string(max_pes) + ", not '" +
                  std::to_string(count) + "'");
  }
  return static_cast<Pe>(count);
}

[[noreturn]] void refuse_for_one_host(Pe count) {
  throw Refusal(std::to_string(count) + " PEs are too many for one host; more than " +
                std::to_string(max_pes_on_one_host) +
                " need a host file, and MPI or the tcp backend");
}

// Several names may have turned out to mean this host.
void merge_hosts(std::vector<Host>& hosts) {
  std::map<std::string, std::size_t> places;
  std::vector<Host> merged;
  for (const Host& host : hosts) {
    const auto [place, is_new] = places.try_emplace(lower_case(host.login()), merged.size());
    is_new ? merged.push_back(host) : void(merged[place->second].slots += host.slots);
  }
  hosts = merged;
}

void place_on_tcp(Plan& plan) {
  const bool has_srun = has_slurm(plan.environment) && !lacks_srun(plan.environment);
  plan.launcher = plan.options.launcher;
  if (plan.launcher.empty()) plan.launcher = {has_srun ? "srun" : "ssh"};
  if (plan.hosts.empty() && has_srun) plan.hosts = slurm_hosts(plan.environment);
  plan.pe_count = checked_pe_count(plan);
  if (plan.hosts.empty()) plan.hosts = {{"localhost", plan.pe_count}};
  add_slots(plan);
  Pe unplaced = plan.pe_count;
  for (Host& host : plan.hosts) unplaced -= host.slots = std::min(host.slots, unplaced);
  std::erase_if(plan.hosts, [](const Host& host) { return host.slots == 0; });

  plan.on_this_host =
      plan.launcher == Words{"fork"} || std::ranges::all_of(plan.hosts, is_this_host);
  if (plan.options.launcher.empty() && !has_srun) {
    for (Host& host : plan.hosts) {
      const bool stands_in = plan.on_this_host && is_loopback(host.name);
      if (is_this_host(host)) host = {stands_in ? host.name : host_name(), host.slots};
    }
    merge_hosts(plan.hosts);
  }
  if (plan.hosts.size() == 1 && plan.pe_count > max_pes_on_one_host)
    refuse_for_one_host(plan.pe_count);
}

void check_options_for_backend(const Plan& plan) {
  const Options& options = plan.options;
  if (!plan.needs_mpirun() && !options.for_mpirun.empty())
    throw Refusal("the " + plan.settings.backend + " backend has no mpirun to take --mpirun");
  if (!plan.is_tcp() && (options.plaintext || !options.launcher.empty()))
    throw Refusal(std::string(options.plaintext ? "--plaintext" : "--launcher") +
                  " is for --backend tcp, not " + plan.settings.backend);
}

void place(Plan& plan) {
  const Options& options = plan.options;
  if (!options.host_file.empty()) plan.hosts = read_host_file(options.host_file);
  if (plan.is_tcp()) return place_on_tcp(plan);
  const auto other = std::ranges::find_if_not(plan.hosts, is_this_host);
  if (!plan.needs_mpirun() && other != plan.hosts.end()) {
    throw Refusal(options.host_file + " names another host, " + other->login() +
                  ", but the local backend runs on this one alone");
  }
  plan.hides_slurm = lacks_srun(plan.environment) &&
                     (!plan.hosts.empty() || plan.environment.get("SLURM_JOB_NUM_NODES") == "1" ||
                      plan.environment.get("SLURM_NNODES") == "1");
  const bool mpirun_may_choose =
      plan.needs_mpirun() &&
      (!options.for_mpirun.empty() ||
       (plan.hosts.empty() && !plan.hides_slurm && names_hosts(plan.environment)));
  plan.on_this_host = !mpirun_may_choose && other == plan.hosts.end();

  plan.pe_count = checked_pe_count(plan);
  if (plan.pe_count > max_pes_on_one_host &&
      (!plan.needs_mpirun() || (plan.on_this_host && plan.hosts.empty()))) {
    refuse_for_one_host(plan.pe_count);
  }
  // mpirun would deal them out itself, but it is not told of the limits.
  if (std::ranges::any_of(plan.hosts, &Host::max_slots)) add_slots(plan);
  rename_this_host(plan, other == plan.hosts.end());
  if (plan.on_this_host && plan.hosts.empty()) plan.hosts = {{"localhost", plan.pe_count}};
}

void check_program(const std::string& name, const Environment& environment) {
  const std::string start = "cannot run '" + name + "': ";
  const bool exists = access(name.c_str(), F_OK) == 0;
  if (name.find('/') != std::string::npos) {
    if (!exists) throw Refusal(start + "no such file", cannot_find);
    if (!is_executable_file(name)) throw Refusal(start + "not an executable file", cannot_execute);
  } else if (!environment.find_on_path(name)) {
    throw Refusal(start + "not on PATH" + (exists ? "; write './" + name + "'" : ""), cannot_find);
  }
}

int check_main_rank(const Plan& plan) {
  const std::string text = plan.environment.get("MPSYSTEM_MAIN_RANK");
  const Settings alone = Settings::read({}, CStrings({"MPSYSTEM_MAIN_RANK=" + text}).data());
  if (alone.problem_in(plan.pe_count, std::nullopt).empty()) return alone.main_rank;
  throw Refusal("MPSYSTEM_MAIN_RANK must be from 0 to " + std::to_string(plan.pe_count - 1) +
                ", not '" + text + "'");
}

// Only an attempt tells whether a path can be written. It leaves the path as it was.
void check_trace_file(const std::string& path) {
  std::error_code unknown;
  // Opening a pipe would wait for its reader, and closing it would send that reader away.
  if (fs::is_fifo(path, unknown) && access(path.c_str(), W_OK) == 0) return;
  const bool existed = fs::exists(fs::symlink_status(path, unknown));
  if (!os::FileDescriptor(
          open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666))) {
    throw Refusal("cannot write the trace to '" + path +
                  "': " + std::generic_category().message(errno));
  }
  if (!existed) fs::remove(path, unknown);
}

}  // namespace

Words Plan::command_of(Pe pe) const {
  auto tool = options.tools.find(pe);
  if (tool == options.tools.end()) tool = options.tools.find(all_pes);
  Words command = tool == options.tools.end() ? Words{} : tool->second;
  command.insert(command.end(), options.program.begin(), options.program.end());
  return command;
}

Plan make_plan(Options options, Environment environment) {
  Plan plan;
  plan.options = std::move(options);
  plan.environment = std::move(environment);
  plan.environment.set_all(plan.options.settings);
  // They would place the PEs in the job that mprun itself is part of.
  for (const char* const name : {"PMI_FD", "PMI_PORT", "PMI_ID", "PMI_RANK", "PMI_SIZE",
                                 "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "MPSYSTEM_PES"}) {
    plan.environment.erase(name);
  }
  plan.settings = Settings::read({}, CStrings(plan.environment.entries()).data());

  check_options_for_backend(plan);
  place(plan);
  const std::string count = std::to_string(plan.pe_count);
  plan.environment["MPSYSTEM_PES"] = count;
  Words& program = plan.options.program;
  if (plan.options.eden) program.insert(program.begin() + 1, count);
  check_program(program.front(), plan.environment);
  for (const auto& [pe, tool] : plan.options.tools) {
    if (pe > plan.pe_count) {
      throw Refusal("--wrap names PE " + std::to_string(pe) + ", but the job has " + count);
    }
    if (plan.on_this_host) check_program(tool.front(), plan.environment);
  }
  plan.main_rank = check_main_rank(plan);
  if (std::string& trace = plan.settings.trace; !trace.empty()) {
    plan.environment["MPSYSTEM_TRACE"] = trace = fs::absolute(trace);
    check_trace_file(trace);
  }
  return plan;
}

}  // namespace mpsystem::mprun
