#pragma once

#include <cstdint>
#include <ctime>
#include <map>

#include "mpsystem/types.h"

namespace mpsystem::work {

// Zero if that clock's thread has gone.
Duration cpu_time(clockid_t clock);

// Measures how much the other threads of this process have wanted a core. One thread uses it.
class CpuMeter {
 public:
  struct Reading {
    Duration elapsed{};
    Duration ran{};
    // For how long threads that compute were kept from a core. The kernel adds a delay only as it
    // ends, so this may exceed `elapsed`. It is zero without /proc.
    Duration queued{};
  };

  CpuMeter();

  // Since the last reading, or the construction.
  Reading read();

 private:
  struct Thread {
    Duration ran{};
    Duration queued{};
    std::int64_t turns = 0;
  };

  static std::map<pid_t, Thread> read_threads();
  Duration newly_queued();

  std::map<pid_t, Thread> threads_;
  Duration ran_;
  std::chrono::steady_clock::time_point time_;
};

}  // namespace mpsystem::work
