#pragma once

#include <pthread.h>

#include <cstddef>

#include "mpsystem/types.h"

namespace mpsystem::eden {

// Eden's scheduler runs no thread until MP_probe says no, so fast senders could keep it unpacking
// until memory runs out. This decides when to say no although messages are waiting.
class StarvationGuard {
 public:
  // Eden receives after a no only if it has no thread to run.
  void received(std::size_t size) {
    if (pausing_) resume();
    ++messages_;
    bytes_ += size;
  }

  // Its threads may be waiting for a peer that is waiting for us to read.
  void send_refused() {
    if (pausing_) resume();
  }

  // Whether messages other than PP_FINISH are to be hidden from this probe.
  bool hides_messages() {
    return messages_ >= most_messages || (bytes_ >= most_bytes && pause_goes_on());
  }

  void said_no() {
    messages_ = 0;
    if (!pausing_) bytes_ = 0;
  }

 private:
  // After a run of this many messages the threads get one turn, and after this many bytes a pause.
  static constexpr std::size_t most_messages = 256;
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  bool pause_goes_on();
  void resume() {
    pausing_ = false;
    messages_ = bytes_ = 0;
  }

  std::size_t messages_ = 0;
  std::size_t bytes_ = 0;
  bool pausing_ = false;
  // When the pause began, on the clock of the thread that began it and on the wall.
  pthread_t thread_{};
  Duration cpu_time_{};
  Duration wall_time_{};
};

}  // namespace mpsystem::eden
