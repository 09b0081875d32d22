#include "mpsystem/core/report.h"

#include <unistd.h>

#include <cerrno>
#include <charconv>

namespace mpsystem {

Line::Line(Pe pe) {
  *this << "mpsystem: ";
  if (pe != 0) *this << "PE " << pe << ": ";
}

Line& Line::operator<<(std::string_view text) {
  size_ += text.copy(text_.data() + size_, text_.size() - 1 - size_);
  return *this;
}

Line& Line::operator<<(std::int64_t number) {
  std::array<char, 20> digits{};
  return *this << std::string_view(digits.begin(),
                                   std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void Line::print() {
  text_[size_] = '\n';
  // Any other failure leaves nobody to tell.
  while (write(STDERR_FILENO, text_.data(), size_ + 1) < 0 && errno == EINTR) {
  }
}

void abort_job(Line cause, int error) {
  cause.print();
  _exit(exit_status(error == 0 ? 1 : error));
}

}  // namespace mpsystem
