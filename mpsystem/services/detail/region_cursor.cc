#include "mpsystem/services/detail/region_cursor.h"

#include <algorithm>
#include <cstring>

namespace mpsystem::detail {
namespace {

// A column of a matrix is many blocks of one number, too short to be worth a call each.
void copy_block(std::byte* to, const std::byte* from, std::size_t size) {
  if (size == sizeof(double)) {
    std::memcpy(to, from, sizeof(double));
  } else if (size == sizeof(float)) {
    std::memcpy(to, from, sizeof(float));
  } else {
    std::memcpy(to, from, size);
  }
}

}  // namespace

// Calls copy(address in the region, offset in the piece, length) for each block or part of one.
template <typename Copy>
void RegionCursor::advance(std::size_t size, Copy copy) {
  offset_ += size;
  for (std::size_t done = 0; done < size;) {
    const auto [first, blocks] = region_->parts_[part_];
    const std::size_t length = std::min(blocks.length - within_block_, size - done);
    copy(first + (block_ * blocks.stride) + within_block_, done, length);
    done += length;
    within_block_ += length;
    if (within_block_ < blocks.length) return;
    within_block_ = 0;
    if (++block_ == blocks.count) {
      block_ = 0;
      ++part_;
    }
  }
}

void RegionCursor::pack(Buffer into) {
  advance(into.size(), [into](const std::byte* block, std::size_t at, std::size_t length) {
    copy_block(&into[at], block, length);
  });
}

void RegionCursor::unpack(Bytes from) {
  advance(from.size(), [from](const std::byte* block, std::size_t at, std::size_t length) {
    copy_block(const_cast<std::byte*>(block), &from[at], length);
  });
}

}  // namespace mpsystem::detail
