#pragma once

#include "mpsystem/core/waiter.h"

namespace mpsystem::shm {

// While both ends of a ring are at work on one large message, each waits a moment for the other:
// giving up means copying the message through the heap. Returns whether `ready` came true in time.
template <typename Condition>
bool keeps_up(Condition ready) {
  constexpr Duration patience = std::chrono::microseconds(100);
  if (ready()) return true;
  for (const Duration deadline = clock_now() + patience; clock_now() < deadline; relax_cpu()) {
    if (ready()) return true;
  }
  return false;
}

}  // namespace mpsystem::shm
