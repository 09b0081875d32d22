#pragma once

#include <chrono>
#include <cstdint>

#include "mpsystem/types.h"

namespace mpsystem {

// Spots a long burst to one peer. Over TCP a send completes at once, so buffers never fill unless
// messages are held back on purpose; but a lone message or a short burst must leave at once.
//
// A burst is a run of sends with no pause and no poll between them. `epoch` counts the polls.
class Burst {
 public:
  static constexpr std::uint32_t short_length = 32;
  static constexpr Duration pause = std::chrono::microseconds(100);

  // Whether the next message might be held; if not, the clock can wait until it has left.
  [[nodiscard]] bool may_be_long(std::uint64_t epoch) const {
    return epoch == epoch_ && length_ >= short_length;
  }

  // Notes a message. Returns whether it is past the short start of its burst.
  bool add(Duration now, std::uint64_t epoch) {
    if (epoch != epoch_ || now - last_ > pause) length_ = 0;
    epoch_ = epoch;
    last_ = now;
    if (length_ == short_length) return true;
    ++length_;
    return false;
  }

  // The sender is waiting for room, which does not end its burst.
  void keep_alive(Duration now, std::uint64_t epoch) {
    if (now - last_ > longest_wait_step) length_ = 0;
    epoch_ = epoch;
    last_ = now;
  }

 private:
  // Well above the naps of a PE that is waiting for a working reader.
  static constexpr Duration longest_wait_step = std::chrono::milliseconds(5);

  Duration last_{};
  std::uint64_t epoch_ = 0;
  std::uint32_t length_ = 0;
};

}  // namespace mpsystem
