// The tree that every collective follows: the PEs are split in two halves, and those again, down to
// single PEs. Its shape depends on the number of PEs alone.
#pragma once

#include "mpsystem/types.h"

namespace mpsystem::detail {

struct PeRange {
  Pe first;
  Pe count;

  [[nodiscard]] bool contains(Pe pe) const { return pe - first < count; }
  [[nodiscard]] Pe last() const { return first + count - 1; }
  // The PE that speaks for the range on the way to or from `root`.
  [[nodiscard]] Pe leader(Pe root) const { return contains(root) ? root : first; }
};

struct Halves {
  PeRange own;
  PeRange other;

  [[nodiscard]] bool own_is_left() const { return own.first < other.first; }
};

// `range` has two PEs or more, `pe` among them. The halves differ by one PE at most.
inline Halves halve(PeRange range, Pe pe) {
  const PeRange left{.first = range.first, .count = range.count - (range.count / 2)};
  const PeRange right{.first = left.first + left.count, .count = range.count / 2};
  return left.contains(pe) ? Halves{.own = left, .other = right}
                           : Halves{.own = right, .other = left};
}

}  // namespace mpsystem::detail
