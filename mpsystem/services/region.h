// The part of the caller's memory that a channel sends or fills.
#pragma once

#include <vector>

#include "mpsystem/services/values.h"
#include "mpsystem/types.h"

namespace mpsystem {
namespace detail {
class RegionCursor;
}

// A sequence of bytes, described and not owned. The two ends of a channel need only agree on its
// size. A region made from const memory can only be sent.
class Region {
 public:
  // One value, or all of an array.
  template <Variables Data>
  static Region contiguous(Data&& data) {
    const auto elements = detail::elements_of(data);
    return strided(elements.data(), {.count = 1, .length = elements.size(), .stride = 0});
  }

  // `count` blocks of `length` elements, whose starts are `stride` elements apart.
  struct Blocks {
    std::size_t count;
    std::size_t length;
    std::size_t stride;
  };

  template <Plain T>
  static Region strided(T* first, Blocks blocks) {
    Region region;
    region.writable_ = !std::is_const_v<T>;
    region.size_ = blocks.count * blocks.length * sizeof(T);
    if (region.size_ > 0) {
      region.parts_.push_back({.first = reinterpret_cast<const std::byte*>(first),
                               .blocks = {.count = blocks.count,
                                          .length = blocks.length * sizeof(T),
                                          .stride = blocks.stride * sizeof(T)}});
    }
    return region;
  }

  // One region after another.
  static Region joined(const std::vector<Region>& regions) {
    Region whole;
    for (const Region& region : regions) {
      whole.parts_.insert(whole.parts_.end(), region.parts_.begin(), region.parts_.end());
      whole.size_ += region.size_;
      whole.writable_ = whole.writable_ && region.writable_;
    }
    return whole;
  }

  [[nodiscard]] std::size_t size() const { return size_; }  // in bytes
  [[nodiscard]] bool writable() const { return writable_; }

 private:
  friend class detail::RegionCursor;

  struct Part {
    const std::byte* first;
    Blocks blocks;  // in bytes
  };

  std::vector<Part> parts_;  // none is empty
  std::size_t size_ = 0;
  bool writable_ = true;
};

}  // namespace mpsystem
