#pragma once

#include <atomic>
#include <cstdint>

#include "mpsystem/types.h"

namespace mpsystem {

// The eventfd that a runtime's event loop polls.
class Descriptor {
 public:
  // It starts readable. Throws Error if it cannot be had.
  explicit Descriptor(Pe self);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }

  // Any thread may call this one.
  void make_readable();
  void drain();

 private:
  int fd_;
  // So that draining what was not written costs no system call. A write is counted first.
  std::atomic<std::uint64_t> written_ = 1;
  std::uint64_t drained_ = 0;
};

}  // namespace mpsystem
