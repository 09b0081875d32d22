#include "mpsystem/core/block.h"

#include <bit>

namespace mpsystem {
namespace {

constexpr std::size_t max_spare_bytes = std::size_t{16} << 20;
constexpr std::size_t max_spare_blocks = 16;

}  // namespace

Block BlockPool::acquire(std::size_t size) {
  // Powers of two let messages of varying size share blocks.
  const std::size_t capacity = size > max_spare_bytes ? size : std::bit_ceil(size);
  // The newest is the likeliest to be in cache.
  for (auto spare = spare_.end(); spare != spare_.begin();) {
    if ((--spare)->capacity() != capacity) continue;
    Block block = std::move(*spare);
    spare_.erase(spare);
    spare_bytes_ -= capacity;
    return block;
  }
  return Block(capacity);
}

void BlockPool::release(Block block) {
  if (block.capacity() > max_spare_bytes) return;
  spare_bytes_ += block.capacity();
  spare_.push_back(std::move(block));
  while (spare_bytes_ > max_spare_bytes || spare_.size() > max_spare_blocks) {
    spare_bytes_ -= spare_.front().capacity();
    spare_.erase(spare_.begin());
  }
}

}  // namespace mpsystem
