#pragma once

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "mpsystem/types.h"

namespace mpsystem {

inline constexpr std::size_t cache_line = 64;

// memcpy for spans, which may be empty and null.
inline void copy_bytes(std::byte* into, Bytes from) {
  if (!from.empty()) std::memcpy(into, from.data(), from.size());
}

// Heap bytes that stay untouched, and so cost no memory, until they are written.
class Block {
 public:
  Block() = default;
  explicit Block(std::size_t capacity)
      : bytes_(new std::byte[capacity]), data_(bytes_.get()), capacity_(capacity) {}
  static Block aligned(std::size_t capacity, std::size_t alignment);
  static Block on_huge_pages(std::size_t capacity);
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept {
    bytes_ = std::move(other.bytes_);
    data_ = std::exchange(other.data_, nullptr);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  explicit operator bool() const { return bytes_ != nullptr; }

 private:
  std::unique_ptr<std::byte[]> bytes_;  // a vector would zero it
  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
};

// Keeps the blocks of recent oversized messages, so that a stream of them allocates nothing.
class BlockPool {
 public:
  Block acquire(std::size_t size);
  void release(Block block);

 private:
  std::vector<Block> spare_;  // oldest first
  std::size_t spare_bytes_ = 0;
};

}  // namespace mpsystem
