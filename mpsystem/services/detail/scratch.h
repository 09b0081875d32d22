#pragma once

#include <vector>

#include "mpsystem/types.h"

namespace mpsystem::detail {

// Long arrays travel in pieces of about this size, which stay in the cache between copies.
inline constexpr std::size_t piece_size = std::size_t{256} << 10U;

// Working memory that is kept from one use to the next.
class Scratch {
 public:
  // Invalidates the previous result.
  Buffer get(std::size_t size) {
    if (size > bytes_.size()) bytes_.resize(size);
    return {bytes_.data(), size};
  }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace mpsystem::detail
