// Starts a program as a job of PEs. docs/cluster.md is its manual, and docs/endings.md its design.
#include <fcntl.h>

#include <sstream>

#include "tools/mprun/agent_start.h"
#include "tools/mprun/login.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/setup.h"
#include "tools/mprun/tcp_hosts.h"

namespace mpsystem::mprun {
namespace {

// One that is closed would be taken by the next file to be opened.
void open_standard_streams() {
  for (const int stream : {0, 1, 2}) {
    if (fcntl(stream, F_GETFD) < 0) os::checked(open("/dev/null", O_RDWR), "/dev/null");
  }
}

// A shell changes variables as it starts, so scripts/mprun passes on those that it was given.
Environment callers_environment() {
  Environment own = Environment::of_this_process();
  const std::optional<unsigned> number = parse_count(own.get("MPRUN_ENVIRONMENT_FD"), 3, 1U << 30);
  if (!number) return own;
  std::istringstream text(read_to_end(os::FileDescriptor(static_cast<int>(*number))));
  Words entries;
  for (std::string entry; std::getline(text, entry, '\0');) entries.push_back(entry);
  Environment callers = Environment::of(entries);
  callers.erase("MPRUN_ENVIRONMENT_FD");
  return callers;
}

int print(const std::string& text) {
  if (const int error = write_all(STDOUT_FILENO, text)) os::throw_errno("standard output", error);
  return 0;
}

int run(const Words& arguments) try {
  const SignalSet ignored = ignored_signals();
  // If it were ignored, children would leave no status.
  if (std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) os::throw_errno("signal");
  open_standard_streams();
  if (arguments.size() == 2 && arguments[0] == agent_option)
    return run_agent_under_mpirun(Contact::parse(arguments[1]));
  if (!arguments.empty() && arguments[0] == hosts_agents_option) return run_hosts_agents(arguments);
  if (is_called_for_login(arguments)) return log_in(arguments);

  Options options = parse_options(arguments);
  if (!options.answer.empty()) return print(options.answer);
  const Plan plan = make_plan(std::move(options), callers_environment());
  std::optional<Mpi> mpi;
  if (plan.needs_mpirun()) {
    const std::string choice = plan.environment.get("MPSYSTEM_MPI");
    mpi = find_mpi(choice.empty() ? MPRUN_DEFAULT_MPI : choice, plan.environment);
  }
  if (!plan.options.dry_run) return set_up_and_supervise(plan, mpi, ignored);
  const LauncherCommand command =
      mpi ? plain_command(*mpi, plan) : LauncherCommand{plan.environment, {}};
  return print((plan.is_tcp() ? describe_hosts(plan) : "") + command.line(plan.options.program));
} catch (const std::system_error& failure) {
  if (failure.code() != std::errc::resource_unavailable_try_again) throw;
  throw Refusal(cannot_start_pe(failure.code()), cannot_start);
}

}  // namespace
}  // namespace mpsystem::mprun

int main(int argc, char** argv) {
  using namespace mpsystem::mprun;
  note_command_line({argv, argv + argc});
  try {
    return run({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    write_all(STDERR_FILENO, own_line(failure.what()));
    const auto* const refusal = dynamic_cast<const Refusal*>(&failure);
    return refusal != nullptr ? refusal->status : cannot_start;
  }
}
