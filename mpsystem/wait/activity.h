#pragma once

#include <atomic>

#include "mpsystem/types.h"

namespace mpsystem {

struct BlockedCall {
  const char* name = nullptr;  // a literal
  Pe peer = 0;                 // if it waits for one alone
};

// The call in which a PE last went to sleep, for a status line. Only a call that sleeps
// writes here, so a quick one pays nothing. The fields are relaxed, as they only make a message.
class Activity {
 public:
  void note(BlockedCall call, Duration since) {
    since_.store(since, std::memory_order_relaxed);
    peer_.store(call.peer, std::memory_order_relaxed);
    name_.store(call.name, std::memory_order_relaxed);
  }

  // Without a name once it has returned.
  [[nodiscard]] BlockedCall call() const {
    return {name_.load(std::memory_order_relaxed), peer_.load(std::memory_order_relaxed)};
  }
  // When it began, or returned.
  [[nodiscard]] Duration since() const { return since_.load(std::memory_order_relaxed); }

 private:
  std::atomic<const char*> name_ = nullptr;
  std::atomic<Pe> peer_ = 0;
  std::atomic<Duration> since_{};
};

}  // namespace mpsystem
