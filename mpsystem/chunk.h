// The memory of a message, as it passes between the engine and a transport.
#pragma once

#include <utility>

#include "mpsystem/types.h"

namespace mpsystem {

class ChunkSource {
 public:
  virtual void take_back(Buffer memory) noexcept = 0;

 protected:
  ~ChunkSource() = default;
};

// Owns the memory of one message, on a cache line, in the heap or in a sender's pool. Its source
// must outlive it.
class Chunk {
 public:
  Chunk() = default;
  Chunk(ChunkSource& source, Buffer memory) : source_(&source), memory_(memory) {}
  Chunk(Chunk&& other) noexcept : source_(other.source_), memory_(other.release()) {}
  Chunk& operator=(Chunk&& other) noexcept {
    Chunk taken(std::move(other));
    std::swap(source_, taken.source_);
    std::swap(memory_, taken.memory_);
    return *this;
  }
  ~Chunk() {
    if (source_ != nullptr) source_->take_back(memory_);
  }

  explicit operator bool() const { return source_ != nullptr; }
  [[nodiscard]] std::byte* data() const { return memory_.data(); }
  [[nodiscard]] std::size_t capacity() const { return memory_.size(); }
  [[nodiscard]] bool is_from(const ChunkSource& source) const { return source_ == &source; }

  // The caller now answers for the memory.
  Buffer release() noexcept {
    source_ = nullptr;
    return std::exchange(memory_, {});
  }

 private:
  ChunkSource* source_ = nullptr;
  Buffer memory_;
};

}  // namespace mpsystem
