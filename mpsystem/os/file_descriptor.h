#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "mpsystem/os/plain_locale.h"

namespace mpsystem::os {

inline std::string describe_errno(int error) {
  const PlainLocale untranslated;
  return std::generic_category().message(error);
}

[[noreturn]] inline void throw_errno(const std::string& what, int error = errno) {
  const PlainLocale untranslated;
  throw std::system_error(error, std::generic_category(), what);
}

// For a system call that fails with a negative result.
template <typename Result>
Result checked(Result result, const char* what) {
  if (result < 0) throw_errno(what);
  return result;
}

// Repeats such a call for as long as signals interrupt it.
template <typename Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

class FileDescriptor {
 public:
  FileDescriptor() = default;
  // A negative number makes an empty one.
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  // How another process of this user can open it.
  [[nodiscard]] std::string path() const {
    return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(number_);
  }

 private:
  int number_ = -1;
};

}  // namespace mpsystem::os
