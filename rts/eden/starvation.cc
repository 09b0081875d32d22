#include "rts/eden/starvation.h"

#include <ctime>

#include "mpsystem/base/assert.h"

namespace mpsystem::eden {
namespace {

constexpr Duration pause_in_cpu_time = std::chrono::milliseconds(20);
// For a runtime that sleeps between probes, and so uses almost no CPU.
constexpr Duration longest_pause = std::chrono::seconds(1);

Duration read(clockid_t clock) {
  timespec now{};
  const int result = clock_gettime(clock, &now);
  MPSYSTEM_ASSERT(result == 0);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

}  // namespace

bool StarvationGuard::pause_goes_on() {
  const Duration cpu_time = read(CLOCK_THREAD_CPUTIME_ID);
  const Duration wall_time = read(CLOCK_MONOTONIC);
  if (!pausing_) {
    pausing_ = true;
    thread_ = pthread_self();
    cpu_time_ = cpu_time;
    wall_time_ = wall_time;
  } else if (pthread_equal(thread_, pthread_self()) == 0 ||
             cpu_time - cpu_time_ >= pause_in_cpu_time || wall_time - wall_time_ >= longest_pause) {
    resume();
  }
  return pausing_;
}

}  // namespace mpsystem::eden
