#pragma once

#include <list>

#include "mpsystem/core/block.h"

namespace mpsystem {

// A FIFO of bytes in which each pushed run stays contiguous and never moves. Its cost per byte does
// not depend on its length, and its memory follows its contents.
class ByteQueue {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // Appends `count` bytes, at least one, for the caller to fill.
  std::byte* push(std::size_t count) {
    if (chunks_.empty() || chunks_.back().block.capacity() - chunks_.back().end < count)
      grow(count);
    Chunk& last = chunks_.back();
    size_ += count;
    return last.block.data() + std::exchange(last.end, last.end + count);
  }

  [[nodiscard]] const std::byte* front() const { return chunks_.front().block.data() + begin_; }

  // Removes `count` bytes, all of one run.
  void pop(std::size_t count) {
    size_ -= count;
    begin_ += count;
    if (begin_ == chunks_.front().end) retire_front();
  }

 private:
  struct Chunk {
    Block block;
    std::size_t end = 0;
  };

  void grow(std::size_t count);
  void retire_front();

  std::list<Chunk> chunks_;  // a chunk is empty only if it is the only one
  std::list<Chunk> spare_;   // at most one
  std::size_t begin_ = 0;    // in the first chunk
  std::size_t size_ = 0;
};

}  // namespace mpsystem
