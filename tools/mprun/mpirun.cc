#include "tools/mprun/mpirun.h"

#include <sys/wait.h>
#include <fstream>
#include <iterator>

namespace mpsystem::mprun {
namespace {

std::vector<pid_t> children_of(pid_t process) {
  const std::string id = std::to_string(process);
  std::ifstream list("/proc/" + id + "/task/" + id + "/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

}  // namespace

Mpirun::Mpirun(const MpirunCommand& command) {
  Pipe output;
  Pipe errors;
  // A batch system may send it to every process of the job, and it would kill MPICH's.
  const SignalSet ignored = SignalSet().set(SIGUSR2 - 1);
  process_ = spawn({command.words,
                    command.environment,
                    {open_null().get(), output.writer.get(), errors.writer.get()},
                    ignored,
                    command.on_mpruns_death});
  streams_[0].pipe = std::move(output.reader);
  streams_[1].pipe = std::move(errors.reader);
}

void Mpirun::connect(EventLoop& loop, Output& output) {
  output_ = &output;
  for (std::size_t index = 0; index < stream_count; ++index) {
    make_nonblocking(streams_[index].pipe);
    streams_[index].watch.emplace(loop, streams_[index].pipe, EPOLLIN,
                                  [this, index] { forward(index); });
  }
}

void Mpirun::forward(std::size_t index) {
  const std::optional<std::string> text = read_some(streams_[index].pipe);
  if (text && text->empty()) streams_[index].watch.reset();
  if (text && output_ != nullptr) output_->add(0, index, *text);
}

void Mpirun::drain() {
  for (std::size_t index = 0; index < stream_count; ++index) forward(index);
  if (output_ != nullptr) output_->close(0);
}

void Mpirun::mute() {
  drain();
  output_ = nullptr;
}

void Mpirun::reap() {
  siginfo_t ending{};
  if (status_ ||
      waitid(P_PID, static_cast<id_t>(process_), &ending, WEXITED | WNOHANG | WNOWAIT) != 0 ||
      ending.si_pid == 0) {
    return;
  }
  // Until it is reaped, its number still names its group.
  if (ending.si_status != 0 || terminated_) ::kill(-process_, SIGTERM);
  int status = 0;
  os::checked(waitpid(process_, &status, 0), "waitpid");
  status_ = exit_status_of(status);
  drain();
}

bool Mpirun::has_failed_child() const {
  if (status_) return false;
  for (const pid_t child : children_of(process_)) {
    if (stat_field(child, 3) != "Z") continue;
    if (const std::string status = stat_field(child, 52); !status.empty() && status != "0")
      return true;
  }
  return false;
}

// A second signal would make Open MPI skip its cleaning up.
void Mpirun::terminate() {
  if (!status_ && !std::exchange(terminated_, true)) os::checked(::kill(process_, SIGTERM), "kill");
}

void Mpirun::kill() {
  if (status_) return;
  for (const pid_t child : children_of(process_))
    ::kill(child, SIGTERM);  // it may have ended meanwhile
  os::checked(::kill(process_, SIGKILL), "kill");
}

}  // namespace mpsystem::mprun
