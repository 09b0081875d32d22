#pragma once

#include "tools/mprun/mpirun_command.h"
#include "tools/mprun/output.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// The mpirun that starts the agents. It has a process group of its own, so it gets no signal from
// the terminal.
class Mpirun {
 public:
  explicit Mpirun(const MpirunCommand& command);

  // Passes on its own words.
  void connect(EventLoop& loop, Output& output);
  // Once the cause of a failure has been told, what it has to add only misleads.
  void mute();

  // After SIGCHLD.
  void reap();
  [[nodiscard]] std::optional<int> status() const { return status_; }
  // When ssh fails, MPICH neither notices nor reaps it, and waits for that host for ever.
  [[nodiscard]] bool has_failed_child() const;

  void terminate();
  // With any ssh to a host that is cut off.
  void kill();

 private:
  struct Stream {
    os::FileDescriptor pipe;
    std::optional<Watch> watch;
  };

  void forward(std::size_t index);
  void drain();

  std::array<Stream, stream_count> streams_;
  Output* output_ = nullptr;  // null when muted
  pid_t process_ = 0;
  bool terminated_ = false;
  std::optional<int> status_;
};

}  // namespace mpsystem::mprun
