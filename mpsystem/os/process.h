#pragma once

#include <unistd.h>

#include <atomic>

namespace mpsystem::os {

// Remembers the process that made it. A forked child is no part of its parent's job.
class Process {
 public:
  Process();

  [[nodiscard]] bool forked() const { return getpid() != id_; }
  // It costs no system call, so it can be asked for every message. It misses vfork and clone.
  [[nodiscard]] bool saw_fork() const {
    return generation_ != forks.load(std::memory_order_relaxed);
  }

 private:
  static inline std::atomic<unsigned> forks = 0;  // between the first process and this one

  pid_t id_ = getpid();
  unsigned generation_;
};

}  // namespace mpsystem::os
