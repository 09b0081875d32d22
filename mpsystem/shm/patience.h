#pragma once

#include "mpsystem/core/waiter.h"

namespace mpsystem::shm {

// While both ends are at work on one large message, each waits a little for the other: giving up
// means another copy. Once it has run out, it waits no more for that message.
class Patience {
 public:
  // It may wait for about as long as that copy would take.
  Patience(Pacing& pacing, std::size_t size) : pacing_(pacing), longest_(size / bytes_per_ns) {}

  void extend(Duration more) { longest_ += more; }

  // Returns whether `ready` came true in time. After a moment, it waits only while `hopeful`.
  template <typename Ready, typename Hopeful>
  bool await(Ready ready, Hopeful hopeful) {
    if (ready()) return true;
    if (run_out_) return false;
    for (Waiter waiter(pacing_, moment); waiter.pause();) {
      if (ready()) return true;
    }
    for (Waiter waiter(pacing_, longest_); !ready() && hopeful() && waiter.pause();) {
    }
    run_out_ = !ready();
    return !run_out_;
  }

 private:
  static constexpr Duration moment = std::chrono::microseconds(100);
  static constexpr std::size_t bytes_per_ns = 8;

  Pacing& pacing_;
  Duration longest_;
  bool run_out_ = false;
};

}  // namespace mpsystem::shm
