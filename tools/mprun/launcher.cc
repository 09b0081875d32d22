#include "tools/mprun/launcher.h"

#include <sys/wait.h>
#include <fstream>
#include <iterator>
#include "tools/mprun/notes.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

std::string name_of(const LauncherCommand& command) {
  const std::string& path = command.words.front();
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.starts_with("mpirun") ? "mpirun" : name;
}

std::vector<pid_t> children_of(pid_t process) {
  const std::string id = std::to_string(process);
  std::ifstream list("/proc/" + id + "/task/" + id + "/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

}  // namespace

std::string LauncherCommand::line(const Words& program) const {
  std::string text;
  for (const auto& [name, value] : environment) {
    if (name == shell_word(name) &&
        (name.starts_with("MPSYSTEM_") || name.starts_with("OMPI_MCA_") ||
         name.starts_with("PRTE_MCA_"))) {
      text += name + "=" + shell_word(value) + " ";
    }
  }
  for (const Words* const part : {&words, &program}) {
    for (const std::string& word : *part) text += shell_word(word) + " ";
  }
  text.back() = '\n';
  return text;
}

Launcher::Launcher(LauncherCommand command, std::string host) try
    : host_(std::move(host)), files_(std::move(command.files)) {
  Pipe output;
  Pipe errors;
  process_ = spawn({command.words,
                    command.environment,
                    {open_null().get(), output.writer.get(), errors.writer.get()},
                    command.ignored,
                    command.on_mpruns_death});
  streams_[0].pipe = std::move(output.reader);
  streams_[1].pipe = std::move(errors.reader);
} catch (const std::system_error& failure) {
  throw Refusal(
      "host " + host_name() + " cannot start " + name_of(command) + ": " + cause_of(failure.code()),
      cannot_start);
}

void Launcher::connect(EventLoop& loop, Output& output, NoteHandler on_note) {
  output_ = &output;
  on_note_ = std::move(on_note);
  for (std::size_t index = 0; index < stream_count; ++index) {
    make_nonblocking(streams_[index].pipe);
    streams_[index].watch.emplace(loop, streams_[index].pipe, EPOLLIN,
                                  [this, index] { forward(index); });
  }
}

void Launcher::forward(std::size_t index) {
  Stream& stream = streams_[index];
  const std::optional<std::string> text = read_some(stream.pipe);
  if (text && text->empty()) stream.watch.reset();
  for (const char each : text.value_or("")) {
    stream.unfinished_line += each;
    if (each == '\n') take_line(index, std::exchange(stream.unfinished_line, {}));
  }
}

// mpirun may have put a label in front of a note.
void Launcher::take_line(std::size_t index, const std::string& line) {
  for (const std::string_view kind : {note::key, note::failure, note::login, note::signal}) {
    const std::size_t place = line.find(kind);
    if (place == std::string::npos) continue;
    const std::string text = line.substr(place + kind.size());
    return on_note_(kind, text.substr(0, text.find_first_of("\r\n")));
  }
  if (output_ != nullptr) output_->add(0, index, line);
}

void Launcher::drain() {
  for (std::size_t index = 0; index < stream_count; ++index) {
    forward(index);
    std::string& rest = streams_[index].unfinished_line;
    if (!rest.empty()) take_line(index, std::exchange(rest, {}));
  }
  if (output_ != nullptr) output_->close(0);
}

void Launcher::mute() {
  drain();
  output_ = nullptr;
}

void Launcher::reap() {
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

std::optional<Launcher::Child> Launcher::failed_child() const {
  if (status_) return std::nullopt;
  for (const pid_t child : children_of(process_)) {
    if (stat_field(child, 3) != "Z") continue;
    if (const auto status = parse_count(stat_field(child, 52), 1, 0xffff))
      return Child{child, exit_status_of(static_cast<int>(*status))};
  }
  return std::nullopt;
}

// A second signal would make Open MPI skip its cleaning up.
void Launcher::terminate() {
  if (!status_ && !std::exchange(terminated_, true)) os::checked(::kill(process_, SIGTERM), "kill");
}

void Launcher::kill() {
  if (status_) return;
  for (const pid_t child : children_of(process_))
    ::kill(child, SIGTERM);  // it may have ended meanwhile
  os::checked(::kill(host_.empty() ? process_ : -process_, SIGKILL), "kill");
}

}  // namespace mpsystem::mprun
