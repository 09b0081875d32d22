// Measures how well each PE reaches each other one, for a scheduler or a person to read.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "mpsystem/services/dispatcher.h"

namespace mpsystem {

enum class Path : std::uint8_t {
  shared_memory,
  within_host,  // the backend's network code, although the PEs share a host
  between_hosts,
};

struct Link {
  Pe from = 0;
  Pe to = 0;
  Path path = Path::shared_memory;
  double latency_seconds = 0;   // half the median round trip of 8 bytes that `from` begins
  double bytes_per_second = 0;  // of a stream of large messages from `from` to `to`
};

inline constexpr Duration default_time_per_link = std::chrono::milliseconds(40);

// A collective. Measures every ordered pair of different PEs, one at a time so that they do not
// disturb each other, and returns the same list on every PE, sorted by `from` and then `to`.
MPSYSTEM_API std::vector<Link> measure_links(Dispatcher& job,
                                             Duration time_per_link = default_time_per_link);

}  // namespace mpsystem
