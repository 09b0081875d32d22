#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "mpsystem/base/assert.h"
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
  [[nodiscard]] bool contains(Pe pe) const { return (word(pe / 64) & bit(pe)) != 0; }

  void insert(Pe pe) {
    MPSYSTEM_AUDIT(!contains(pe));
    (pe < 64 ? first_word_ : later_word(pe)) |= bit(pe);
    ++size_;
  }

  void erase(Pe pe) {
    MPSYSTEM_AUDIT(contains(pe));
    (pe < 64 ? first_word_ : later_word(pe)) &= ~bit(pe);
    --size_;
  }

  void clear() {
    first_word_ = size_ = 0;
    later_words_.clear();
  }

  [[nodiscard]] Pe first_from(Pe turn) const {
    MPSYSTEM_AUDIT(!empty());
    if (!later_words_.empty()) return first_of_many(turn);
    const std::uint64_t found = turn < 64 ? first_word_ & -bit(turn) : 0;
    return lowest(found != 0 ? found : first_word_);
  }

 private:
  [[gnu::noinline, nodiscard]] Pe first_of_many(Pe turn) const {
    std::size_t index = turn / 64;
    std::uint64_t found = word(index) & -bit(turn);
    while (found == 0) {
      index = index < later_words_.size() ? index + 1 : 0;
      found = word(index);
    }
    return static_cast<Pe>(index * 64) + lowest(found);
  }

  static constexpr std::uint64_t bit(Pe pe) { return std::uint64_t{1} << pe % 64; }
  static Pe lowest(std::uint64_t bits) { return static_cast<Pe>(std::countr_zero(bits)); }

  [[nodiscard]] std::uint64_t word(std::size_t index) const {
    if (index == 0) return first_word_;
    return index <= later_words_.size() ? later_words_[index - 1] : 0;
  }
  [[gnu::noinline]] std::uint64_t& later_word(Pe pe) {
    if (pe / 64 > later_words_.size()) later_words_.resize(pe / 64);
    return later_words_[pe / 64 - 1];
  }

  std::uint64_t first_word_ = 0;  // most jobs need no other
  std::size_t size_ = 0;
  std::vector<std::uint64_t> later_words_;
};

}  // namespace mpsystem
