#pragma once

#include <compare>

#include "mpsystem/transport.h"

namespace mpsystem::tcp {

// Names one of a PE's links.
struct Line {
  Pe peer = 0;
  Lane lane = Lane::data;

  // Dense, and from 2 on.
  [[nodiscard]] std::size_t index() const {
    return 2 * std::size_t{peer} + (lane == Lane::system ? 1 : 0);
  }
  static Line at(std::size_t index) {
    return {static_cast<Pe>(index / 2), index % 2 == 1 ? Lane::system : Lane::data};
  }
  static std::size_t end_of_indexes(std::size_t pe_count) { return 2 * (pe_count + 1); }

  auto operator<=>(const Line&) const = default;
};

}  // namespace mpsystem::tcp
