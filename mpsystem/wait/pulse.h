#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace mpsystem {

// Tells the watchdog a caller that is waiting for other PEs from one that is stuck. Only the thread
// in quit writes it, and nothing else is published with it.
class Pulse {
 public:
  void beat() { add(2); }

  // For as long as this lives, the caller is asleep.
  class Rest {
   public:
    explicit Rest(Pulse* pulse) : pulse_(pulse) {
      if (pulse_ != nullptr) pulse_->add(1);
    }
    Rest(const Rest&) = delete;
    Rest& operator=(const Rest&) = delete;
    ~Rest() {
      if (pulse_ != nullptr) pulse_->add(1);
    }

   private:
    Pulse* pulse_;
  };

  // `seen` is the observer's memory of its last look.
  bool shows_life(std::uint32_t& seen) const {
    const std::uint32_t now = count_.load(std::memory_order_relaxed);
    return std::exchange(seen, now) != now || now % 2 == 1;
  }

 private:
  void add(std::uint32_t more) {
    count_.store(count_.load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
  }

  std::atomic<std::uint32_t> count_ = 0;
};

}  // namespace mpsystem
