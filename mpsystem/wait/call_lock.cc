#include "mpsystem/wait/call_lock.h"

#include <algorithm>
#include <thread>

#include "mpsystem/wait/waiter.h"

namespace mpsystem {
namespace {

using namespace std::chrono_literals;

// A holder that takes longer has probably lost its core, perhaps to this thread.
constexpr Duration spin = 3us;
// Each nap's end takes a core from the holder, and the lock stands idle while the heir naps.
constexpr Duration longest_nap = 400us;
constexpr Duration heirs_nap = 10us;
constexpr Duration patience = 1ms;

}  // namespace

void CallLock::lock_slowly() {
  const ThreadId self = this_thread_id();
  contenders_.fetch_add(1, std::memory_order_relaxed);
  const Duration began = clock_now();
  ThreadId heir = 0;
  for (unsigned pauses = 1;; pauses *= 2) {
    heir = heir_.load(std::memory_order_relaxed);
    const bool may_take = heir == 0 || heir == self;
    if (may_take && owner_.load(std::memory_order_relaxed) == 0 && try_lock()) break;

    const Duration waited = clock_now() - began;
    if (waited < spin) {
      for (unsigned pause = 0; pause < pauses; ++pause) relax_cpu();
    } else if (heir == 0 && waited >= patience) {
      heir_.compare_exchange_strong(heir, self, std::memory_order_relaxed);
    } else {
      std::this_thread::sleep_for(heir == self ? heirs_nap : std::min(4 * waited, longest_nap));
    }
  }
  if (heir == self) heir_.store(0, std::memory_order_relaxed);
  contenders_.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace mpsystem
