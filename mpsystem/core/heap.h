#pragma once

#include <vector>

#include "mpsystem/extended.h"

namespace mpsystem {

// Chunks in this PE's own memory. They stay untouched, and so cost no memory, until they are
// written. It keeps the latest that came back, so that a stream of messages allocates nothing.
class Heap final : public ChunkSource {
 public:
  Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // Throws Shortage, which names `owner`.
  Chunk acquire(std::size_t size);
  Chunk copy_of(Bytes bytes);
  void take_back(Buffer memory) noexcept override;

  Pe owner = 0;

 private:
  std::vector<Buffer> spare_;  // oldest first
  std::size_t spare_bytes_ = 0;
};

}  // namespace mpsystem
