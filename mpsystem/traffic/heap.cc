#include "mpsystem/traffic/heap.h"

#include <algorithm>
#include <bit>
#include <new>

#include "mpsystem/base/block.h"
#include "mpsystem/base/causes.h"

namespace mpsystem {
namespace {

constexpr std::size_t max_spare_bytes = std::size_t{16} << 20;
constexpr std::size_t max_spare_chunks = 128;

// Powers of two let messages of varying size share chunks.
std::size_t capacity_for(std::size_t size) {
  if (size > max_spare_bytes) return size;
  if (size > huge_page / 4 && size < huge_page) return huge_page;
  return std::bit_ceil(std::max(size, cache_line));
}

// MPI has the kernel copy from chunk to chunk, which on AMD's Zen 3 is several times slower if they
// start at different places in a cache line.
std::align_val_t alignment_for(std::size_t capacity) {
  return std::align_val_t{capacity < huge_page ? cache_line : huge_page};
}

void deallocate(Buffer memory) { operator delete(memory.data(), alignment_for(memory.size())); }

}  // namespace

Heap::Heap() { spare_.reserve(max_spare_chunks + 1); }

Heap::~Heap() { std::ranges::for_each(spare_, deallocate); }

Chunk Heap::acquire(std::size_t size) {
  const std::size_t capacity = capacity_for(size);
  // The newest is the likeliest to be in cache.
  for (auto spare = spare_.end(); spare != spare_.begin();) {
    const Buffer memory = *--spare;
    if (memory.size() != capacity) continue;
    spare_.erase(spare);
    spare_bytes_ -= capacity;
    return {*this, memory};
  }
  const auto allocate = [&] { return operator new(capacity, alignment_for(capacity)); };
  const Buffer memory(static_cast<std::byte*>(with_memory(owner, size, allocate)), capacity);
  if (capacity >= huge_page) prefer_huge_pages(memory);
  return {*this, memory};
}

void Heap::Free::operator()(std::byte* memory) const {
  operator delete(memory, alignment_for(max_spare_bytes));
}

void Heap::take_back(Buffer memory) noexcept {
  if (memory.size() > max_spare_bytes) {
    return keeps_surplus ? surplus_.reset(memory.data()) : deallocate(memory);
  }
  spare_bytes_ += memory.size();
  spare_.push_back(memory);
  while (spare_bytes_ > max_spare_bytes || spare_.size() > max_spare_chunks) {
    spare_bytes_ -= spare_.front().size();
    deallocate(spare_.front());
    spare_.erase(spare_.begin());
  }
}

}  // namespace mpsystem
