#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "mpsystem/types.h"

namespace mpsystem::testing {

struct Cost {
  std::size_t messages = 0;
  std::size_t most_from_one = 0;
  std::size_t steps = 0;  // how often the network had to be crossed, one crossing after another
};

// Counts what crosses the simulated network. It makes that run in lockstep: messages arrive only
// on the hour, which leaves every PE the time to do all that it can in between.
class Meter {
 public:
  // Returns whether it is the first message of a step.
  bool note_send(Pe sender, Duration now) {
    ++cost_.messages;
    cost_.most_from_one = std::max(cost_.most_from_one, ++sent_[sender]);
    const Duration arrival = std::chrono::floor<std::chrono::hours>(now) + std::chrono::hours(1);
    if (std::exchange(last_arrival_, arrival) == arrival) return false;
    ++cost_.steps;
    return true;
  }
  [[nodiscard]] Duration last_arrival() const { return last_arrival_; }

  // With nothing in flight. It starts again from zero.
  Cost take() {
    sent_.clear();
    return std::exchange(cost_, {});
  }

 private:
  std::map<Pe, std::size_t> sent_;
  Duration last_arrival_{};
  Cost cost_;
};

}  // namespace mpsystem::testing
