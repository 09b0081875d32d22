// A lock-free ring of records from one writer to one reader, in memory that starts as zeros.
//
// A record is an 8-byte header, then the payload, padded to 8 bytes; it may wrap. The reader polls
// the next header itself, not an index, so a small message costs the transfer of its own cache
// lines and no other. For that, the writer zeroes each header's place before it publishes the
// record in front of it.
//
// The first few records go into a porch, which shares its page with other rings' porches. So a pair
// of PEs that say little to each other cost little memory. A `moved` header ends the porch.
//
// Positions count bytes from the start of the porch, and then from the start of the ring. Whatever
// a sleeper may be waiting for is stored and loaded with sequential consistency, as EventCount
// requires.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "mpsystem/base/assert.h"
#include "mpsystem/base/block.h"

namespace mpsystem::shm {

// Two lines, because processors fetch them in pairs.
inline constexpr std::size_t line_pair = 2 * cache_line;

inline void prefetch_to_write(const void* line) {
#if defined(__x86_64__)
  // The built-in needs a compiler flag for this.
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(line)));
#else
  __builtin_prefetch(line, 1);
#endif
}

// How many bytes a reader has finished with, for a writer that may be waiting for room.
class alignas(line_pair) Progress {
 public:
  // For the reader. Returns whether to notify the writer's event count.
  [[nodiscard]] bool report(std::uint64_t bytes) {
    bytes_.store(bytes);
    return wanted_.load() && wanted_.exchange(false);
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_.load(); }
  void clear() { bytes_.store(0); }

  // For the writer. Returns whether `enough` says yes to the count. After a no, the next report
  // notifies.
  template <typename Condition>
  bool is(Condition enough) {
    if (enough(bytes())) return true;
    if (!wanted_.load()) wanted_.store(true);
    return enough(bytes());  // the reader may have moved just before it could see the flag
  }

 private:
  std::atomic<std::uint64_t> bytes_;
  std::atomic<bool> wanted_;
};

// Sparse values, so that stray bytes are unlikely to pass for a record. body.h has the last two.
enum class RecordKind : std::uint16_t {
  moved = 0x9449,
  message = 0xa55a,
  part = 0xb66b,
  request = 0xc77c
};

struct RingHeader {
  std::uint32_t size = 0;
  std::uint16_t opcode = 0;
  RecordKind kind{};  // zero until the record is published
};

struct RingMemory {
  static constexpr std::size_t porch_size = 256;

  Progress& consumed;
  std::byte* porch;
  Buffer bytes;  // aligned, and a power of two, at least RingView::min_capacity

  // Makes it as good as new, once neither side uses it.
  void clear() const {
    consumed.clear();
    std::atomic_ref(*reinterpret_cast<std::uint64_t*>(porch)).store(0);
  }
};

// One side's view of a ring's memory.
class RingView {
 public:
  static constexpr std::size_t header_size = sizeof(RingHeader);
  static constexpr std::size_t min_capacity = 4096;

  explicit RingView(const RingMemory& memory)
      : consumed_(memory.consumed),
        bytes_(memory.porch),
        ring_(memory.bytes.data()),
        capacity_(memory.bytes.size()),
        max_payload_(std::min<std::size_t>(capacity_ / 4, 8192)) {}

  // Of a record. An empty ring has room for it, however far the reader's report lags.
  [[nodiscard]] std::size_t max_payload() const { return max_payload_; }

 protected:
  static constexpr std::uint64_t padded(std::uint64_t size) {
    return (size + 7) & ~std::uint64_t{7};
  }

  [[nodiscard]] std::size_t offset(std::uint64_t position) const {
    return position & (capacity_ - 1);
  }
  [[nodiscard]] std::atomic_ref<std::uint64_t> header_at(std::uint64_t position) const {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(bytes_ + offset(position)));
  }

  void leave_porch() {
    MPSYSTEM_ASSERT(bytes_ != ring_);
    bytes_ = ring_;
    position_ = 0;
  }

  Progress& consumed_;
  std::byte* bytes_;  // the porch, or the ring
  std::byte* ring_;
  std::size_t capacity_;
  std::size_t max_payload_;
  std::uint64_t position_ = 0;
};

}  // namespace mpsystem::shm
