#pragma once

#include "tools/mprun/output.h"

namespace mpsystem::mprun {

// Ends the PEs by force: a signal, the grace, and then SIGKILL.
class Termination {
 public:
  // `remaining` names the PEs that still run.
  Termination(EventLoop& loop, Agents& agents, Output& output, Duration grace,
              std::function<std::string()> remaining);

  // Only the first call sends anything.
  void begin();
  void begin_after(Duration delay) { begin_timer_.start(delay); }
  // For SIGINT, SIGTERM or SIGHUP to mprun. A second one cuts the grace short.
  void interrupt(const signalfd_siginfo& signal);
  // A PE has gone without leaving the job. If this ends it, none is waited for in start or quit.
  void note_loss();

  [[nodiscard]] bool has_begun() const { return begun_; }
  // The first signal, or 0.
  [[nodiscard]] int interruption() const { return interruption_; }
  // Some agent has not reported even after SIGKILL.
  [[nodiscard]] bool has_given_up() const { return given_up_; }

 private:
  void say_if_any_remain(const std::string& before, const std::string& after);

  EventLoop& loop_;
  Agents& agents_;
  Output& output_;
  Duration grace_;
  std::function<std::string()> remaining_;
  int interruption_ = 0;
  Duration interrupted_at_{};
  bool sent_by_process_ = false;  // which may have sent it to the PEs too
  bool begun_ = false;
  bool has_loss_ = false;
  bool given_up_ = false;
  Timer begin_timer_;
  Timer remark_timer_;
  Timer give_up_timer_;
};

}  // namespace mpsystem::mprun
