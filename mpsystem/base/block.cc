#include "mpsystem/base/block.h"

#include <sys/mman.h>

#include <cstdint>

namespace mpsystem {

void prefer_huge_pages(Buffer memory) {
  madvise(memory.data(), memory.size(), MADV_HUGEPAGE);  // may be refused, at no cost but speed
}

Block Block::on_huge_pages(std::size_t capacity) {
  Block block(capacity + huge_page);
  block.data_ += -reinterpret_cast<std::uintptr_t>(block.data_) % huge_page;
  block.capacity_ = capacity;
  prefer_huge_pages({block.data_, capacity});
  return block;
}

}  // namespace mpsystem
