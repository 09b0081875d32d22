#include "mpsystem/core/block.h"

#include <sys/mman.h>

#include <bit>
#include <cstdint>

namespace mpsystem {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t max_spare_bytes = std::size_t{16} << 20;
constexpr std::size_t max_spare_blocks = 16;

// Powers of two let messages of varying size share blocks.
std::size_t capacity_for(std::size_t size) {
  if (size > max_spare_bytes) return size;
  return size > huge_page / 4 && size < huge_page ? huge_page : std::bit_ceil(size);
}

}  // namespace

Block Block::aligned(std::size_t capacity, std::size_t alignment) {
  Block block(capacity + alignment);
  block.data_ += -reinterpret_cast<std::uintptr_t>(block.data_) % alignment;
  block.capacity_ = capacity;
  return block;
}

// Huge pages halve the time that MPI takes to read a block out of another process.
Block Block::on_huge_pages(std::size_t capacity) {
  Block block = aligned(capacity, huge_page);
  madvise(block.data_, capacity, MADV_HUGEPAGE);  // a kernel may refuse, at no cost but speed
  return block;
}

Block BlockPool::acquire(std::size_t size) {
  const std::size_t capacity = capacity_for(size);
  // The newest is the likeliest to be in cache.
  for (auto spare = spare_.end(); spare != spare_.begin();) {
    if ((--spare)->capacity() != capacity) continue;
    Block block = std::move(*spare);
    spare_.erase(spare);
    spare_bytes_ -= capacity;
    return block;
  }
  // MPI has the kernel copy from block to block, which on AMD's Zen 3 is several times slower if
  // they start at different places in a cache line.
  return capacity < huge_page ? Block::aligned(capacity, cache_line)
                              : Block::on_huge_pages(capacity);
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
