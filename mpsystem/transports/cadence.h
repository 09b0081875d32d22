#pragma once

#include <algorithm>
#include <chrono>

#include "mpsystem/transport.h"

namespace mpsystem {

// Decides which polls ask a network, as asking costs as much as several messages to a neighbour.
// While the network is in use, every poll does. The pauses grow as it stays quiet, and with each
// message that comes some other way.
class Cadence {
 public:
  static constexpr Duration longest_pause = std::chrono::microseconds(50);
  // Messages that have been read are offered without another look at the network for this long.
  static constexpr Duration freshness = longest_pause / 2;

  // Something has been sent or has arrived.
  void note_activity(Duration now) {
    active_at_ = asked_at_ = now;
    for_others_ = {};
    was_active_ = true;
  }

  // For a poll that has nothing at hand. After a yes, the caller asks.
  bool is_due(Duration now, const PollRequest& request) {
    const bool others_message = !std::exchange(was_active_, false) && request.may_skip_poll;
    if (others_message && for_others_ < longest_pause) for_others_ += pause_for_a_message;
    const Duration for_quiet = std::max(now - active_at_ - time_to_reply, Duration::zero()) / 8;
    const Duration pause = std::min(for_others_ + for_quiet, longest_pause);
    // Each core has a clock of its own, so the time may go back.
    if (!request.thorough && !request.may_spin && now >= asked_at_ && now - asked_at_ < pause) {
      return false;
    }
    asked_at_ = now;
    return true;
  }

 private:
  static constexpr Duration time_to_reply = std::chrono::microseconds(100);
  static constexpr Duration pause_for_a_message = std::chrono::microseconds(2);

  Duration active_at_{};
  Duration asked_at_{};
  Duration for_others_{};
  bool was_active_ = false;  // in the last poll, so a message that it found may have been ours
};

}  // namespace mpsystem
