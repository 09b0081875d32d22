#include "mpsystem/launcher/launcher.h"

#include <fcntl.h>

#include <cstdlib>

namespace mpsystem::launcher {
namespace {

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

struct Agent {
  std::string pipe = variable(report_variable);
  std::string socket = variable(socket_variable);
  pid_t pe = getpid();
};

// Read once, as a later job of this process finds the variables gone. It is used during exit.
const Agent* agent() {
  static const Agent& found = *new Agent;
  return found.pe == getpid() ? &found : nullptr;
}

}  // namespace

void report(std::string_view line) try {
  if (connect(verb::report, line) || agent() == nullptr || agent()->pipe.empty()) return;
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

void hide_from_children() {
  agent();
  for (const char* const name :
       {report_variable, socket_variable, "MPSYSTEM_PES", "MPSYSTEM_MAIN_RANK", "MPSYSTEM_TRACE"}) {
    unsetenv(name);
  }
}

}  // namespace mpsystem::launcher
