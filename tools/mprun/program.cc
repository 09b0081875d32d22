#include "tools/mprun/program.h"

#include <sys/wait.h>

namespace mpsystem::mprun {
namespace {

// It lets the library's own deadline speak first.
constexpr Duration stop_margin = 3s;
// Checks are counted, not the time, as a scheduler that suspends the job stops the agent too.
constexpr Duration stop_check_interval = 250ms;

}  // namespace

Program::Program(EventLoop& loop, const Spawn& how, Duration quit_timeout, Duration grace)
    : process_(spawn(how)),
      stop_limit_(quit_timeout == 0s ? 0s : quit_timeout + stop_margin),
      grace_(grace),
      stop_timer_(loop, [this] { check_stop(); }),
      kill_timer_(loop, [this] { signal_group(SIGKILL); }) {}

std::optional<int> Program::wait_status() const {
  return terminating_ && group_exists() ? std::nullopt : wait_status_;
}

// The agent adopts the group's orphans, so while there is a group it has a child in it.
bool Program::group_exists() const { return has_child_in_group(process_); }

void Program::reap() {
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
    if (child != process_ || wait_status_) continue;
    stop_timer_.cancel();
    stopped_for_ = 0s;
    if (WIFSTOPPED(status) && stop_limit_ != 0s) stop_timer_.start(stop_check_interval);
    if (WIFEXITED(status) || WIFSIGNALED(status)) wait_status_ = status;
  }
}

// It would hold the others up for ever. One that a debugger holds is in state t, not T.
void Program::check_stop() {
  stopped_for_ = stat_field(process_, 3) == "T" ? stopped_for_ + stop_check_interval : 0s;
  if (stopped_for_ < stop_limit_) return stop_timer_.start(stop_check_interval);
  stopped_for_too_long_ = true;
  signal_group(SIGKILL);
}

// A process that has made itself another user's cannot be helped.
void Program::signal_group(int signal) const {
  if (group_exists()) ::kill(-process_, signal);
  if (!wait_status_ && getpgid(process_) != process_) ::kill(process_, signal);
}

void Program::terminate(int signal) {
  if (std::exchange(signalled_, true)) return;
  terminating_ = true;
  kill_timer_.start(grace_);
  signal_group(signal);
  signal_group(SIGCONT);  // a stopped process would not see it
}

void Program::kill() {
  terminating_ = true;
  signal_group(SIGKILL);
}

void Program::kill_what_remains() const {
  if (terminating_) signal_group(SIGKILL);
}

}  // namespace mpsystem::mprun
