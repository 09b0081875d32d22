#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "mpsystem/core/assert.h"
#include "mpsystem/types.h"

namespace mpsystem {

// Senders are served in the cyclic order of their numbers, starting at `turn`. This is a sender's
// place in that order: lower is sooner.
constexpr Pe place_in_turn(Pe sender, Pe turn) { return sender - turn; }

// A set of PEs that is searched in that order.
class PeSet {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool contains(Pe pe) const {
    return pe / 64 < words_.size() && (words_[pe / 64] & bit(pe)) != 0;
  }

  void insert(Pe pe) {
    MPSYSTEM_AUDIT(!contains(pe));
    if (pe / 64 >= words_.size()) words_.resize(pe / 64 + 1);
    words_[pe / 64] |= bit(pe);
    ++size_;
  }

  void erase(Pe pe) {
    MPSYSTEM_AUDIT(contains(pe));
    words_[pe / 64] &= ~bit(pe);
    --size_;
  }

  void clear() {
    words_.clear();
    size_ = 0;
  }

  [[nodiscard]] Pe first_from(Pe turn) const {
    MPSYSTEM_AUDIT(!empty());
    std::size_t index = turn / 64;
    std::uint64_t word = index < words_.size() ? words_[index] & -bit(turn) : 0;
    while (word == 0) {
      index = index + 1 < words_.size() ? index + 1 : 0;
      word = words_[index];
    }
    return static_cast<Pe>(index * 64) + static_cast<Pe>(std::countr_zero(word));
  }

 private:
  static constexpr std::uint64_t bit(Pe pe) { return std::uint64_t{1} << pe % 64; }

  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

}  // namespace mpsystem
