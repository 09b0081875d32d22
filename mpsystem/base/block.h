#pragma once

#include <cstring>
#include <memory>
#include <utility>

#include "mpsystem/types.h"

namespace mpsystem {

inline constexpr std::size_t cache_line = 64;
inline constexpr std::size_t huge_page = std::size_t{2} << 20;

// They save page faults, and halve the time that MPI takes to read another process's memory.
void prefer_huge_pages(Buffer memory);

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

}  // namespace mpsystem
