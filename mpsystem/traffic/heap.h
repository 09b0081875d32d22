#pragma once

#include <memory>
#include <vector>

#include "mpsystem/chunk.h"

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
  void take_back(Buffer memory) noexcept override;

  // Giving much memory back to the kernel takes as long as a long copy. So in a concurrent job,
  // whoever has the turn takes it from here, and lets it go after the turn.
  struct Free {
    void operator()(std::byte* memory) const;
  };
  using Surplus = std::unique_ptr<std::byte, Free>;
  Surplus take_surplus() { return surplus_ ? std::move(surplus_) : nullptr; }

  Pe owner = 0;
  bool keeps_surplus = false;

 private:
  std::vector<Buffer> spare_;  // oldest first
  std::size_t spare_bytes_ = 0;
  Surplus surplus_;
};

}  // namespace mpsystem
