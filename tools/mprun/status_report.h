#pragma once

#include "tools/mprun/output.h"

namespace mpsystem::mprun {

// Asks what each PE is doing, and prints a line for each.
class StatusReport {
 public:
  StatusReport(EventLoop& loop, Agents& agents, Output& output);

  // A request that comes while one is under way joins it.
  void request(std::function<void()> afterwards = {});

  void note_restart(Pe pe, std::uint32_t incarnation) {
    pes_[pe - 1] = {.incarnation = incarnation};
  }
  void note_process(Pe pe, pid_t process) { pes_[pe - 1].process = process; }
  void note_answer(Pe pe, pid_t process, const std::string& text);
  // It will answer no more, unless it is restarted.
  void note_end(Pe pe, const std::string& text);

 private:
  struct Known {
    pid_t process = 0;
    std::string text = "has not been started";
    bool awaited = false;
    bool ended = false;
    std::uint32_t incarnation = 0;
  };

  void print();

  Agents& agents_;
  Output& output_;
  std::vector<Known> pes_;
  std::size_t awaited_ = 0;
  std::function<void()> afterwards_;
  Timer timer_;
};

}  // namespace mpsystem::mprun
