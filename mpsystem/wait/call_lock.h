#pragma once

#include <atomic>

#include "mpsystem/base/thread_id.h"

namespace mpsystem {

// The lock of a concurrent job. It is held for moments only, and taken for every message, so
// unlocking is one plain store and wakes nobody. A thread that finds it taken spins, then naps.
class CallLock {
 public:
  void lock() {
    if (heir_.load(std::memory_order_relaxed) != 0 || !try_lock()) lock_slowly();
  }
  void unlock() { owner_.store(0, std::memory_order_release); }

  // So that a signal handler is caught before it waits for its own thread.
  [[nodiscard]] bool is_held_here() const {
    return owner_.load(std::memory_order_relaxed) == this_thread_id();
  }
  [[nodiscard]] bool is_wanted() const { return contenders_.load(std::memory_order_relaxed) > 0; }

 private:
  bool try_lock() {
    ThreadId nobody = 0;
    return owner_.compare_exchange_strong(nobody, this_thread_id(), std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }
  void lock_slowly();

  std::atomic<ThreadId> owner_ = 0;
  // These two only order the threads, and publish nothing.
  std::atomic<ThreadId> heir_ = 0;  // has waited for long, and is next
  std::atomic<unsigned> contenders_ = 0;
};

}  // namespace mpsystem
