#pragma once

#include <pthread.h>

#include <cstddef>

#include "mpsystem/types.h"

namespace mpsystem::eden {

// Eden's scheduler runs no thread until MP_probe says no, so fast senders could keep it unpacking
// until memory runs out. This decides when to say no although messages are waiting.
class StarvationGuard {
 public:
  void received(std::size_t size) {
    // Eden receives after a no only if it has no thread to run.
    if (said_no_) resume();
    ++messages_;
    if (size >= large) bytes_ += size;
  }

  // Its threads may be waiting for a peer that is waiting for us to read.
  void send_refused() {
    if (pausing_) resume();
  }

  // What a probe answers when a message is waiting, given whether that is PP_FINISH.
  bool shows(bool finish) {
    const bool hidden = messages_ >= most_messages || (bytes_ >= most_bytes && pause_goes_on());
    if (hidden && !finish) return say_no();
    said_no_ = false;
    return true;
  }

  bool say_no() {
    said_no_ = true;
    messages_ = 0;
    return false;
  }

 private:
  // After a run of this many messages the threads get one turn.
  static constexpr std::size_t most_messages = 256;
  // After this many bytes in large messages they get a pause. A true no does not start that count
  // again: a flood has gaps, and each is worth only one turn.
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;
  static constexpr std::size_t large = most_bytes / most_messages;

  bool pause_goes_on();
  void resume() {
    pausing_ = said_no_ = false;
    messages_ = bytes_ = 0;
  }

  std::size_t messages_ = 0;
  std::size_t bytes_ = 0;
  bool said_no_ = false;
  bool pausing_ = false;
  // When the pause began, on the clock of the thread that began it and on the wall.
  pthread_t thread_{};
  Duration cpu_time_{};
  Duration wall_time_{};
};

}  // namespace mpsystem::eden
