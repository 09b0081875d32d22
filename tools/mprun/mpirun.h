#pragma once

#include "tools/mprun/mpirun_command.h"
#include "tools/mprun/output.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// The mpirun that starts the agents. It has a process group of its own, so it gets no signal from
// the terminal.
class Mpirun {
 public:
  struct Child {
    pid_t process;
    int status;
  };
  using NoteHandler = std::function<void(std::string_view kind, const std::string& text)>;

  // Throws Refusal.
  explicit Mpirun(MpirunCommand command);

  // Passes on its own words, and picks out the notes that it carries.
  void connect(EventLoop& loop, Output& output, NoteHandler on_note);
  // Once the cause of a failure has been told, what it has to add only misleads.
  void mute();

  // After SIGCHLD.
  void reap();
  [[nodiscard]] std::optional<int> status() const { return status_; }
  // When ssh fails, MPICH neither notices nor reaps it, and waits for that host for ever.
  [[nodiscard]] std::optional<Child> failed_child() const;

  void terminate();
  // With any ssh to a host that is cut off.
  void kill();

 private:
  struct Stream {
    os::FileDescriptor pipe;
    std::optional<Watch> watch;
    std::string unfinished_line;
  };

  void forward(std::size_t index);
  void take_line(std::size_t index, const std::string& line);
  void drain();

  std::vector<os::FileDescriptor> files_;
  NoteHandler on_note_;
  std::array<Stream, stream_count> streams_;
  Output* output_ = nullptr;  // null when muted
  pid_t process_ = 0;
  bool terminated_ = false;
  std::optional<int> status_;
};

}  // namespace mpsystem::mprun
