#include "mpsystem/base/diagnostic.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>

namespace mpsystem {

Diagnostic::Diagnostic(std::uint32_t pe) {
  *this << "mpsystem: ";
  if (pe != 0) *this << "PE " << pe << ": ";
}

Diagnostic& Diagnostic::operator<<(std::string_view text) {
  size_ += text.copy(text_.data() + size_, text_.size() - 1 - size_);
  return *this;
}

Diagnostic& Diagnostic::operator<<(std::int64_t number) {
  std::array<char, 20> digits{};
  return *this << std::string_view(digits.begin(),
                                   std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void Diagnostic::print() {
  text_[size_] = '\n';
  print_error({text_.data(), size_ + 1});
}

void print_error(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd room{STDERR_FILENO, POLLOUT, 0};
      poll(&room, 1, -1);  // the next write says how that went
    } else if (errno != EINTR) {
      return;  // there is nobody to tell
    }
  }
}

void abort_job(Diagnostic cause, int error) {
  cause.print();
  _exit(exit_status(error == 0 ? 1 : error));
}

}  // namespace mpsystem
