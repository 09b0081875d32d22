#include "tools/mprun/plan.h"

#include <fcntl.h>
#include <filesystem>
#include "mpsystem/launcher/protocol.h"
#include "mpsystem/os/file_descriptor.h"
#include "tools/mprun/placement.h"
#include "tools/mprun/process.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

namespace fs = std::filesystem;

void choose_backend_to_survive(Plan& plan) {
  const Options& options = plan.options;
  const bool may_span_hosts = !options.host_file.empty() || !options.launcher.empty() ||
                              options.plaintext || slurm_tasks(plan.environment).size() > 1;
  plan.environment["MPSYSTEM_BACKEND"] = may_span_hosts ? "tcp" : "local";
}

void check_options_for_backend(const Plan& plan) {
  const Options& options = plan.options;
  if (options.survive && plan.needs_mpirun()) {
    throw Refusal("--survive and --restarts need the local or tcp backend, not " +
                  plan.settings.backend + ", since MPI cannot go on without a process");
  }
  if (!plan.needs_mpirun() && !options.for_mpirun.empty())
    throw Refusal("the " + plan.settings.backend + " backend has no mpirun to take --mpirun");
  if (!plan.is_tcp() && (options.plaintext || !options.launcher.empty()))
    throw Refusal(std::string(options.plaintext ? "--plaintext" : "--launcher") +
                  " is for --backend tcp, not " + plan.settings.backend);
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

Pe Plan::pe_of_rank(int rank) const {
  return launcher::pe_of_rank(rank, main_rank, static_cast<int>(pe_count));
}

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
  if (plan.options.survive && plan.environment.get("MPSYSTEM_BACKEND").empty()) {
    choose_backend_to_survive(plan);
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
