#include "mpsystem/observe/clocks.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace mpsystem::observe {
namespace {

// The leads that a clock may have.
struct LeadRange {
  Time least = std::numeric_limits<Time>::min();
  Time most = std::numeric_limits<Time>::max();

  [[nodiscard]] bool overlaps(const LeadRange& other) const {
    return least <= other.most && other.least <= most;
  }
  void narrow(const LeadRange& other) {
    least = std::max(least, other.least);
    most = std::min(most, other.most);
  }
};

// A worker read its clock at some moment within each round trip.
LeadRange lead_range(const std::vector<RoundTrip>& round_trips, const ClockReadings& worker) {
  LeadRange range;
  for (std::size_t round = 0; round < round_trips.size(); ++round) {
    const Time reading = worker.at(round);
    range.narrow({reading - round_trips[round].answered, reading - round_trips[round].sent});
  }
  return range;
}

}  // namespace

std::vector<ClockOffset> clock_offsets(const ClockExchange& main,
                                       const std::vector<Summary>& summaries) {
  // Sharing an offset keeps the order of events within a host exact.
  std::vector<LeadRange> clocks = {{0, 0}};
  std::vector<std::optional<std::size_t>> clock_of(summaries.size());
  clock_of[0] = 0;
  for (std::size_t index = 1; index < main.round_trips.size(); ++index) {
    if (main.round_trips[index].empty()) continue;
    const LeadRange range = lead_range(main.round_trips[index], summaries[index].totals.clock);
    const auto same =
        std::ranges::find_if(clocks, [&](auto& clock) { return clock.overlaps(range); });
    clock_of[index] = same - clocks.begin();
    if (same == clocks.end()) {
      clocks.push_back(range);
    } else {
      same->narrow(range);
    }
  }

  std::vector<ClockOffset> offsets;
  for (std::size_t index = 0; index < summaries.size(); ++index) {
    if (clock_of[index]) {
      const auto [least, most] = clocks[*clock_of[index]];
      offsets.push_back({std::midpoint(least, most), (std::abs(most - least) + 1) / 2});
    } else {
      offsets.push_back(
          {summaries[0].totals.wall_clock_lead - summaries[index].totals.wall_clock_lead,
           std::nullopt});
    }
  }
  return offsets;
}

}  // namespace mpsystem::observe
