// The command runs under a forked supervisor, which adopts its orphans and owns its namespaces.
// That tells its leftovers from those of every other job on the machine.
#include "tests/support/command.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <system_error>
#include <thread>

#include "tests/support/leftovers.h"

namespace mpsystem::testing {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds poll_interval{2};
// A process that has just been killed needs a moment to go, more so on a loaded machine.
constexpr std::chrono::seconds time_to_die{5};

template <typename Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

// Unlike a pipe it never fills, so nobody has to read while the command runs.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(checked(memfd_create("command", MFD_CLOEXEC), "memfd_create")) {
    checked(fcntl(descriptor_, F_SETFL, O_APPEND), "fcntl");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  void append(std::string_view text) const {
    while (!text.empty()) {
      const ssize_t count = checked(write(descriptor_, text.data(), text.size()), "write");
      text.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  [[nodiscard]] std::string contents() const {
    struct stat facts{};
    checked(fstat(descriptor_, &facts), "fstat");
    std::string text(static_cast<std::size_t>(facts.st_size), '\0');
    checked(pread(descriptor_, text.data(), text.size(), 0), "pread");
    return text;
  }

  void become(int stream) const {
    checked(lseek(descriptor_, 0, SEEK_SET), "lseek");
    checked(dup2(descriptor_, stream), "dup2");
  }

 private:
  int descriptor_;
};

struct Files {
  MemoryFile in;
  MemoryFile out;
  MemoryFile err;
  MemoryFile report;  // by the supervisor: the pid, then the ending, then a leftover a line
};

[[noreturn]] void execute(const Command& command, const Files& files) {
  files.in.become(STDIN_FILENO);
  files.out.become(STDOUT_FILENO);
  files.err.become(STDERR_FILENO);
  checked(setsid(), "setsid");
  // A caller that a shell started in the background ignores SIGINT, and would pass that on.
  static_cast<void>(std::signal(SIGINT, SIG_DFL));
  for (const auto& [name, value] : command.environment) {
    checked(setenv(name.c_str(), value.c_str(), 1), "setenv");
  }
  std::vector<std::string> words = command.arguments;
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  if (command.directory.empty() || chdir(command.directory.c_str()) == 0) {
    execvp(words.at(0).c_str(), argv.data());
  }
  std::perror(argv[0]);
  _exit(127);
}

// Reaps children until `deadline`, or until the caller of run has gone. Says whether all is done:
// `wanted` has ended, or there is no child left.
bool reap_until(Clock::time_point deadline, pid_t caller, pid_t wanted, int* status) {
  while (Clock::now() < deadline && getppid() == caller) {
    const pid_t ended = waitpid(-1, status, WNOHANG);
    if (ended < 0 || ended == wanted) return true;
    if (ended == 0) std::this_thread::sleep_for(poll_interval);
  }
  return false;
}

[[noreturn]] void supervise(const Command& command, const Files& files, pid_t caller) noexcept {
  checked(setsid(), "setsid");  // to outlive a Ctrl-C, and clean up after it
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
  const bool isolated = isolate_shared_memory();
  const pid_t pid = checked(fork(), "fork");
  if (pid == 0) execute(command, files);
  files.report.append(std::to_string(pid) + "\n");

  int ending = 0;
  const bool ended = reap_until(Clock::now() + command.time_limit, caller, pid, &ending);
  if (ended) reap_until(Clock::now() + time_to_die, caller, -1, nullptr);
  int status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
  if (!ended) status = 128 + SIGKILL;

  std::ostringstream report;
  report << status << ' ' << !ended << ' ' << isolated << '\n';
  for (const std::string& process : kill_descendants()) report << process << '\n';
  if (isolated) {
    for (const std::string& memory : list_shared_memory()) report << memory << '\n';
  }
  files.report.append(report.str());
  _exit(0);
}

void await_supervisor(pid_t supervisor, const Command& command, const Files& files) {
  bool cue_due = static_cast<bool>(command.on_cue);
  while (checked(waitpid(supervisor, nullptr, WNOHANG), "waitpid") == 0) {
    if (cue_due && files.out.contents().find(command.cue) != std::string::npos &&
        !files.report.contents().empty()) {
      cue_due = false;
      command.on_cue(std::stoi(files.report.contents()));
    }
    std::this_thread::sleep_for(poll_interval);
  }
}

std::string shell_word(const std::string& word) {
  constexpr const char* plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
}

std::string abridged(const std::string& text) {
  constexpr std::size_t limit = 8192;
  if (text.size() <= limit) return text;
  return text.substr(0, limit / 2) + "\n[...]\n" + text.substr(text.size() - (limit / 2));
}

}  // namespace

std::string Outcome::describe() const {
  std::string text = timed_out ? "timed out\n" : "status " + std::to_string(status) + "\n";
  for (const std::string& leftover : leftovers) text += "left behind: " + leftover + "\n";
  return text + "stdout:\n" + abridged(out) + "\nstderr:\n" + abridged(err);
}

Outcome run(const Command& command) {
  const Files files;
  files.in.append(command.input);
  const pid_t caller = getpid();
  const pid_t supervisor = checked(fork(), "fork");
  if (supervisor == 0) supervise(command, files, caller);
  await_supervisor(supervisor, command, files);

  Outcome outcome;
  outcome.out = files.out.contents();
  outcome.err = files.err.contents();
  std::istringstream report(files.report.contents());
  pid_t pid = 0;
  if (!(report >> pid >> outcome.status >> outcome.timed_out >> outcome.shared_memory_checked)) {
    throw std::system_error(ECHILD, std::generic_category(), "the command's supervisor died");
  }
  for (std::string line; std::getline(report >> std::ws, line);) outcome.leftovers.push_back(line);
  return outcome;
}

std::string shell_line(const Command& command) {
  std::string line;
  if (!command.directory.empty()) line = "cd " + shell_word(command.directory) + " && ";
  for (const auto& [name, value] : command.environment)
    line += name + "=" + shell_word(value) + " ";
  for (const std::string& word : command.arguments) line += shell_word(word) + " ";
  if (!line.empty()) line.pop_back();
  return line;
}

}  // namespace mpsystem::testing
