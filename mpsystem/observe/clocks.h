// Finds how far each PE's clock is ahead of the main PE's.
#pragma once

#include <optional>
#include <vector>

#include "mpsystem/observe/records.h"

namespace mpsystem::observe {

struct ClockExchange {
  ClockReadings readings{};
  std::vector<std::vector<RoundTrip>> round_trips;  // on the main PE: [pe - 1]
};

struct ClockOffset {
  Time lead = 0;
  std::optional<Time> error;  // at most this; unset if the lead comes from the time of day
};

// For each PE, from its `summaries` entry. PEs that may be reading one clock get the same offset.
std::vector<ClockOffset> clock_offsets(const ClockExchange& main,
                                       const std::vector<Summary>& summaries);

}  // namespace mpsystem::observe
