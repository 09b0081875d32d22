#pragma once

#include <array>
#include <list>

#include "mpsystem/os/file_descriptor.h"

namespace mpsystem {

// Hands a file to this user's other processes on the host. Unlike a path in /proc, a socket works
// across containers and for programs that are not dumpable. Failures throw std::system_error.
class FileServer {
 public:
  // Any user can read the name. In a user namespace that maps nobody, all users look alike, so a
  // caller must also give the token.
  struct Address {
    std::array<char, 33> name{};  // text; empty for none
    std::array<char, 32> token{};
  };

  explicit FileServer(os::FileDescriptor file);

  [[nodiscard]] const Address& address() const { return address_; }
  // Answers those who are waiting. If it cannot, they fail.
  void serve() noexcept;

  // Waits to be served.
  static os::FileDescriptor fetch(const Address& address);

 private:
  // Returns whether it is done with the caller.
  [[nodiscard]] bool answer(const os::FileDescriptor& caller) const;

  os::FileDescriptor file_;
  Address address_{};
  os::FileDescriptor listener_;
  std::list<os::FileDescriptor> callers_;  // who have yet to give the token
};

}  // namespace mpsystem
