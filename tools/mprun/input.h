#pragma once

#include "tools/mprun/agents.h"

namespace mpsystem::mprun {

// Forwards mprun's standard input to the main PE, a piece at a time. It is for a PE on another
// host, and for a terminal, which a PE would read even while the job is in the background.
class Input {
 public:
  Input(EventLoop& loop, Agents& agents);

  void send_more();

 private:
  EventLoop& loop_;
  Agents& agents_;
  os::FileDescriptor pipe_;  // from a thread, as standard input may not be fit for the loop
  std::optional<Watch> watch_;
};

}  // namespace mpsystem::mprun
