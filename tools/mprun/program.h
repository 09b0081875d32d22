#pragma once

#include "tools/mprun/event_loop.h"
#include "tools/mprun/message.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// A PE's process and the group that it leads, as its agent sees them.
class Program {
 public:
  // Throws std::system_error if it cannot be run.
  Program(EventLoop& loop, const Spawn& how, Duration quit_timeout, Duration grace);

  [[nodiscard]] pid_t process() const { return process_; }
  [[nodiscard]] bool was_stopped_for_too_long() const { return stopped_for_too_long_; }
  // As waitpid gives it. When it has been told to end, not until the rest of its group has gone
  // too.
  [[nodiscard]] std::optional<int> wait_status() const;
  [[nodiscard]] bool group_exists() const;

  // After SIGCHLD.
  void reap();
  void signal_group(int signal) const;
  // SIGKILL follows after the grace. A `signal` of 0 is for a program that has had one already.
  void terminate(int signal);
  // From now on its whole group is waited for, though the signal is still to come.
  void expect_signal() { terminating_ = true; }
  // At once, even in the middle of its grace.
  void kill();
  void kill_what_remains() const;

 private:
  void check_stop();

  pid_t process_;
  Duration stop_limit_;
  Duration grace_;
  std::optional<int> wait_status_;
  Duration stopped_for_{};
  bool stopped_for_too_long_ = false;
  bool terminating_ = false;
  bool signalled_ = false;
  Timer stop_timer_;
  Timer kill_timer_;
};

}  // namespace mpsystem::mprun
