#pragma once

#include <array>

#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::hybrid {

// Hands a file to this user's other processes on the host. Unlike a path in /proc, a socket works
// across containers and for programs that are not dumpable. Failures throw std::system_error.
class FileServer {
 public:
  using Address = std::array<char, 33>;  // text; empty for none

  explicit FileServer(os::FileDescriptor file);

  [[nodiscard]] const Address& address() const { return address_; }
  // Answers those who are waiting. If it cannot, they fail.
  void serve() noexcept;

  // Waits to be served.
  static os::FileDescriptor fetch(const Address& address);

 private:
  os::FileDescriptor file_;
  Address address_{};
  os::FileDescriptor listener_;
};

}  // namespace mpsystem::hybrid
