#pragma once

#include <atomic>
#include <cstdint>

#include "mpsystem/types.h"

namespace mpsystem {

// What one thread sleeps on and any thread or process rings. All zero bytes is a valid Bell.
//
// The sleeper arms it, looks once more for work, then sleeps. A ringer publishes work, then rings.
// All four steps must be sequentially consistent: then the sleeper sees the work, or the ringer
// sees the bell armed.
class Bell {
 public:
  void arm() { armed_.store(1); }
  void disarm() { armed_.store(0, std::memory_order_relaxed); }
  [[nodiscard]] bool armed() const { return armed_.load() != 0; }

  // Returns when rung, after `limit`, or early on a signal.
  void sleep(Duration limit) noexcept;

  // Safe in a signal handler.
  void ring() noexcept {
    if (armed() && armed_.exchange(0) != 0) wake_sleeper();
  }

 private:
  void wake_sleeper() noexcept;

  std::atomic<std::uint32_t> armed_{0};
};

}  // namespace mpsystem
