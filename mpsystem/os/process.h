#pragma once

#include <unistd.h>

#include <atomic>

namespace mpsystem::os {

// Remembers the process that made it. A forked child is no part of its parent's job.
class Process {
 public:
  Process();

  // It costs no system call, so it can be asked for every message. It misses a child that shares
  // its parent's memory, as after vfork.
  [[nodiscard]] bool saw_fork() const {
    return current_->load(std::memory_order_relaxed) != generation_;
  }
  // For a flag that a child must find unset, at the cost of one comparison: set it to mark().
  [[nodiscard]] unsigned mark() const { return generation_; }
  [[nodiscard]] bool is_mark(unsigned flag) const {
    return current_->load(std::memory_order_relaxed) == flag;
  }
  static constexpr unsigned no_mark = ~0U;
  [[nodiscard]] bool forked() const { return saw_fork() || getpid() != id_; }

 private:
  std::atomic<unsigned>* current_;  // a child finds 0 there, until it takes a number of its own
  unsigned generation_ = 0;
  pid_t id_ = getpid();
};

}  // namespace mpsystem::os
