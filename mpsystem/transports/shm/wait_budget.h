#pragma once

#include <algorithm>

#include "mpsystem/wait/waiter.h"

namespace mpsystem::shm {

// While both ends are at work on one large message, each waits a little for the other: giving up
// means another copy. Once it has run out, it waits no more for that message.
class WaitBudget {
 public:
  // It may wait for about as long as that copy would take, and eight times that in all.
  WaitBudget(Pacing& pacing, std::size_t size)
      : pacing_(pacing), longest_(size / bytes_per_ns), left_(8 * longest_) {}

  void extend(Duration more) {
    longest_ += more;
    left_ += more;
  }

  // Returns whether `ready` came true in time. After a moment, it waits only while `hopeful`.
  template <typename Ready, typename Hopeful>
  bool await(Ready ready, Hopeful hopeful) {
    if (ready()) return true;
    if (run_out_) return false;
    for (Waiter waiter(pacing_, {}, moment); waiter.pause();) {
      if (ready()) return true;
    }
    const Duration began = clock_now();
    for (Waiter waiter(pacing_, {}, std::min(longest_, left_));
         !ready() && hopeful() && waiter.pause();) {
    }
    left_ -= clock_now() - began;
    run_out_ = !ready();
    return !run_out_;
  }

 private:
  static constexpr Duration moment = std::chrono::microseconds(100);
  static constexpr std::size_t bytes_per_ns = 8;

  Pacing& pacing_;
  Duration longest_;
  Duration left_;
  bool run_out_ = false;
};

}  // namespace mpsystem::shm
