#include "tools/mprun/process.h"
#include "tools/mprun/refusal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <filesystem>
#include <fstream>
#include <sstream>
#include "mpsystem/os/memory.h"

namespace mpsystem::mprun {
namespace {

std::optional<rlimit>& users_limit_on_files() {
  static std::optional<rlimit> limit;  // once it has been raised
  return limit;
}

// The streams are all above 2, as mprun keeps those open.
bool prepare_child(const Spawn& how, pid_t parent) {
  for (std::size_t bit = 0; bit < how.ignored.size(); ++bit) {
    // It fails for those that cannot be changed.
    static_cast<void>(std::signal(static_cast<int>(bit + 1), how.ignored[bit] ? SIG_IGN : SIG_DFL));
  }
  if (const auto& limit = users_limit_on_files(); limit && setrlimit(RLIMIT_NOFILE, &*limit) != 0) {
    return false;
  }
  sigset_t none;
  sigemptyset(&none);
  return setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, how.on_parents_death) == 0 &&
         getppid() == parent && dup2(how.streams[0], 0) >= 0 && dup2(how.streams[1], 1) >= 0 &&
         dup2(how.streams[2], 2) >= 0 && sigprocmask(SIG_SETMASK, &none, nullptr) == 0;
}

}  // namespace

CStrings::CStrings(Words words) : words_(std::move(words)) {
  for (std::string& word : words_) pointers_.push_back(word.data());
  pointers_.push_back(nullptr);
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  os::checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  reader = os::FileDescriptor(ends[0]);
  writer = os::FileDescriptor(ends[1]);
}

void raise_limit_on_files() {
  rlimit limit{};
  os::checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  if (!users_limit_on_files()) users_limit_on_files() = limit;
  limit.rlim_cur = limit.rlim_max;
  os::checked(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

os::FileDescriptor open_null() {
  return os::FileDescriptor(os::checked(open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null"));
}

void make_nonblocking(const os::FileDescriptor& file) {
  const int flags = os::checked(fcntl(file.get(), F_GETFL), "fcntl");
  os::checked(fcntl(file.get(), F_SETFL, flags | O_NONBLOCK), "fcntl");
}

int write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    pollfd room{file, POLLOUT, 0};
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if ((errno != EAGAIN || poll(&room, 1, -1) < 0) && errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

std::optional<std::string> read_some(const os::FileDescriptor& file) {
  std::array<char, 64 << 10> bytes;
  const ssize_t count =
      os::uninterrupted([&] { return read(file.get(), bytes.data(), bytes.size()); });
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  return std::string(bytes.data(), count < 0 ? 0 : static_cast<std::size_t>(count));
}

std::string read_to_end(const os::FileDescriptor& file) {
  std::string text;
  for (std::string piece; !(piece = read_some(file).value_or("")).empty();) text += piece;
  return text;
}

Words inherited_pipes() {
  Words numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const std::string name = entry.path().filename();
    const int file = std::stoi(name);
    struct stat status{};
    if (file > STDERR_FILENO && fcntl(file, F_GETFD) == 0 && fstat(file, &status) == 0 &&
        S_ISFIFO(status.st_mode)) {
      numbers.push_back(name);
    }
  }
  return numbers;
}

SignalSet ignored_signals() {
  SignalSet ignored;
  for (std::size_t bit = 0; bit < ignored.size(); ++bit) {
    struct sigaction action{};
    ignored[bit] =
        sigaction(static_cast<int>(bit + 1), nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  }
  return ignored;
}

pid_t spawn(const Spawn& how) {
  CStrings command(how.command);
  CStrings environment(how.environment.entries());
  Pipe failure;
  const pid_t parent = getpid();
  const pid_t child = os::checked(fork(), "fork");
  if (child == 0) {
    if (prepare_child(how, parent)) {
      environ = environment.data();
      execvp(command.data()[0], command.data());
    }
    const int error = errno;
    write_all(failure.writer.get(), {reinterpret_cast<const char*>(&error), sizeof error});
    _exit(cannot_find);
  }
  failure.writer = {};
  int error = 0;
  if (os::uninterrupted([&] { return read(failure.reader.get(), &error, sizeof error); }) <= 0) {
    return child;
  }
  os::checked(waitpid(child, nullptr, 0), "waitpid");
  os::throw_errno(how.command.front(), error);
}

std::string output_of(const Words& command, const Environment& environment) {
  Pipe pipe;
  const pid_t child =
      spawn({command, environment, {open_null().get(), pipe.writer.get(), pipe.writer.get()}, {}});
  pipe.writer = {};
  std::string output = read_to_end(pipe.reader);
  os::checked(waitpid(child, nullptr, 0), "waitpid");
  return output;
}

std::string cause_of(const std::error_code& error) {
  return error == std::errc::resource_unavailable_try_again
             ? "no more processes are allowed (ulimit -u, or a cgroup's pids.max)"
             : error.message();
}

std::string cannot_start_pe(const std::error_code& error) {
  return "host " + host_name() + " cannot start a PE: " + cause_of(error);
}

os::FileDescriptor file_holding(std::string_view text) {
  os::FileDescriptor file = os::make_memory_file();
  if (const int error = write_all(file.get(), text)) os::throw_errno("write", error);
  return file;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

int exit_status_of(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

std::string stat_field(pid_t process, int number) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line, '\0');
  std::istringstream fields(line.substr(line.rfind(')') + 1));  // the name may hold anything
  std::string field;
  for (int place = 3; place <= number; ++place) {
    if (!(fields >> field)) return {};
  }
  return field;
}

bool is_alive(pid_t process) {
  const std::string state = stat_field(process, 3);
  return !state.empty() && state != "Z";
}

bool has_child_in_group(pid_t group) {
  siginfo_t unused{};
  return waitid(P_PGID, static_cast<id_t>(group), &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace mpsystem::mprun
