// The tree that collectives follow: a row of PEs is split in two halves, and those again, down to
// single PEs. Its shape depends on the length of the row alone.
#pragma once

#include "mpsystem/types.h"

namespace mpsystem::detail {

// A place in a row, from 0.
using Rank = std::uint32_t;

struct Range {
  Rank first;
  Rank count;

  [[nodiscard]] bool contains(Rank rank) const { return rank - first < count; }
  [[nodiscard]] Rank last() const { return first + count - 1; }
};

struct Halves {
  Range own;
  Range other;

  [[nodiscard]] bool own_is_left() const { return own.first < other.first; }
};

// A row of PEs, as one of them sees it.
struct Tree {
  std::span<const Pe> pes;
  Rank own = 0;
  Rank root = 0;
  Pe root_pe = pes[root];  // it may stand in for another

  [[nodiscard]] Range all() const { return {0, static_cast<Rank>(pes.size())}; }
  [[nodiscard]] Tree rooted_at(Rank rank) const { return {pes, own, rank}; }

  // The rank so far after this PE's, round the end of the row.
  [[nodiscard]] Rank ahead(Rank distance) const {
    return own + distance < all().count ? own + distance : own + distance - all().count;
  }

  // `range` has two PEs or more, this one among them. The halves differ by one PE at most.
  [[nodiscard]] Halves halve(Range range) const {
    const Range left{.first = range.first, .count = range.count - (range.count / 2)};
    const Range right{.first = left.first + left.count, .count = range.count / 2};
    return left.contains(own) ? Halves{.own = left, .other = right}
                              : Halves{.own = right, .other = left};
  }

  // The PE that speaks for a range on the way to or from the root.
  [[nodiscard]] Pe leader(Range range) const {
    return range.contains(root) ? root_pe : pes[range.first];
  }

  struct Branch {
    Range led;      // the largest range that this PE leads
    Pe parent = 0;  // the leader of the next larger, unless this PE is the root
  };
  [[nodiscard]] Branch own_branch() const {
    Branch branch{all()};
    while ((branch.led.contains(root) ? root : branch.led.first) != own) {
      branch = {halve(branch.led).own, leader(branch.led)};
    }
    return branch;
  }
};

}  // namespace mpsystem::detail
