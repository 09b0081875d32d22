#pragma once

#include <csignal>
#include "tools/mprun/output.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

struct LauncherCommand {
  Environment environment;
  Words words;
  int on_mpruns_death = SIGTERM;  // or 0
  // A batch system may send it to every process of the job, and it would kill MPICH's mpirun.
  SignalSet ignored = SignalSet().set(SIGUSR2 - 1);
  std::vector<os::FileDescriptor> files{};  // which it opens by their paths

  void add(const Words& more) { words.insert(words.end(), more.begin(), more.end()); }
  // For a shell, with the settings in front.
  [[nodiscard]] std::string line(const Words& program) const;
};

// A process that starts agents: mpirun, or the ssh or srun for one host. It has a process group of
// its own, so it gets no signal from the terminal.
class Launcher {
 public:
  struct Child {
    pid_t process;
    int status;
  };
  using NoteHandler = std::function<void(std::string_view kind, const std::string& text)>;

  // mpirun has no `host`. Throws Refusal.
  explicit Launcher(LauncherCommand command, std::string host = {});

  [[nodiscard]] const std::string& host() const { return host_; }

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

  std::string host_;
  std::vector<os::FileDescriptor> files_;
  NoteHandler on_note_;
  std::array<Stream, stream_count> streams_;
  Output* output_ = nullptr;  // null when muted
  pid_t process_ = 0;
  bool terminated_ = false;
  std::optional<int> status_;
};

}  // namespace mpsystem::mprun
