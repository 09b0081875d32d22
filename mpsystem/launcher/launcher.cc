#include "mpsystem/launcher/launcher.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "mpsystem/base/variable.h"

namespace mpsystem::launcher {
namespace {

struct Agent {
  std::string pipe{variable(report_variable)};
  std::string socket{variable(socket_variable)};
  pid_t pe = getpid();
};

// Read once, as a later job of this process finds the variables gone. It is used during exit.
const Agent* agent() {
  static const Agent& found = *new Agent;
  return found.pe == getpid() ? &found : nullptr;
}

// A child that inherited these would try to join this job, or take itself for a part of it.
bool places_in_job(std::string_view name) {
  const std::array names{report_variable,      socket_variable,  "MPSYSTEM_PES",
                         "MPSYSTEM_MAIN_RANK", "MPSYSTEM_TRACE", "PMI_FD",
                         "PMI_PORT",           "PMI_ID",         "SLURM_STEP_NUM_TASKS"};
  const std::array prefixes{"PMIX_", "OMPI_MCA_ess", "OMPI_MCA_orte_", "OMPI_MCA_pmix"};
  return std::ranges::count(names, name) > 0 ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

void report(std::string_view line) try {
  // The program may have used up its descriptors by the time that it leaves. It is used during
  // exit.
  static os::FileDescriptor& spare = *new os::FileDescriptor;
  if (agent() == nullptr || (agent()->socket.empty() && agent()->pipe.empty())) return;
  spare = os::FileDescriptor(line != left ? open("/", O_PATH | O_CLOEXEC) : -1);
  if (connect(verb::report, line) || agent()->pipe.empty()) return;
  const os::FileDescriptor pipe(open(agent()->pipe.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
  [[maybe_unused]] const ssize_t written = write(pipe.get(), line.data(), line.size());
} catch (const std::system_error&) {
  return;  // out of descriptors; the job does not depend on being heard
}

os::FileDescriptor connect(std::string_view verb, std::string_view rest, int file) {
  if (agent() == nullptr || agent()->socket.empty()) return {};
  os::FileDescriptor socket = os::connect_to(agent()->socket, socket_type);
  // Anybody may have the name once the agent has gone, or in another network namespace.
  if (!socket || !os::peer_is_family(socket)) return {};
  send(socket, verb, rest, file);
  return socket;
}

bool offers_survival() try {
  const os::FileDescriptor socket = connect(verb::survive);
  return socket && receive(socket).verb == verb::survive;
} catch (const std::system_error&) {
  return false;  // out of descriptors, which start will report
}

void hide_from_children() {
  agent();
  for (const std::string& name : variable_names()) {
    if (places_in_job(name)) unsetenv(name.c_str());
  }
}

}  // namespace mpsystem::launcher
