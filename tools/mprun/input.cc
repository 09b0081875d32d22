#include "tools/mprun/input.h"

#include <poll.h>
#include <sys/stat.h>
#include <termios.h>
#include <array>
#include <thread>
#include "tools/mprun/process.h"

namespace mpsystem::mprun {
namespace {

// The shell has the terminal while the job is in the background. A pager that reads the job's
// output shows that it has the terminal by turning off echo and line editing.
bool terminal_is_anothers() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  if (foreground < 0) return false;
  termios modes{};
  struct stat output{};
  return foreground != getpgrp() ||
         (fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode) &&
          tcgetattr(STDIN_FILENO, &modes) == 0 && (modes.c_lflag & (ECHO | ICANON)) == 0);
}

// SIGTTIN is blocked, so a read that loses a race with the shell fails and stops nothing.
void copy_input_to(const os::FileDescriptor& pipe) {
  std::array<char, 64 << 10> bytes;
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, -1) >= 0 || errno == EINTR;) {
    if (terminal_is_anothers()) {
      std::this_thread::sleep_for(100ms);
      continue;
    }
    const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR || terminal_is_anothers())) continue;
    if (count <= 0 || write_all(pipe.get(), {bytes.data(), static_cast<std::size_t>(count)}) != 0)
      return;
  }
}

}  // namespace

Input::Input(EventLoop& loop, Agents& agents) : loop_(loop), agents_(agents) {
  Pipe pipe;
  pipe_ = std::move(pipe.reader);
  std::thread([writer = std::move(pipe.writer)] { copy_input_to(writer); }).detach();
  send_more();
}

void Input::send_more() {
  watch_.emplace(loop_, pipe_, EPOLLIN, [this] {
    agents_.send(main_pe, Message(Kind::input, read_some(pipe_).value_or("")));
    watch_.reset();
  });
}

}  // namespace mpsystem::mprun
