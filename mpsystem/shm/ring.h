// A lock-free ring of messages from one writer to one reader, in memory that starts as zeros.
//
// A record is an 8-byte header, then the payload, padded to 8 bytes; it may wrap. The reader polls
// the next header itself, not an index, so a small message costs the transfer of its own cache
// lines and no other. For that, the writer zeroes each header's place before it publishes the
// record in front of it.
//
// A larger message is streamed: its header goes first and RingControl::streamed follows the
// payload, so the reader copies out while the writer copies in, and it may exceed the ring.
//
// Positions count bytes from the start of time. Whatever a sleeper may be waiting for is stored and
// loaded with sequential consistency, as Bell requires.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "mpsystem/core/assert.h"
#include "mpsystem/core/block.h"

namespace mpsystem::shm {

// Two lines, because processors fetch them in pairs.
inline constexpr std::size_t line_pair = 2 * cache_line;

struct RingControl {
  alignas(line_pair) std::atomic<std::uint64_t> streamed;  // by the writer
  alignas(line_pair) std::atomic<std::uint64_t> consumed;  // by the reader, in batches
  std::atomic<bool> wants_room;  // set by the writer, cleared by the reader
};

struct RingHeader {
  std::uint32_t size = 0;
  std::uint16_t opcode = 0;
  std::uint16_t mark = 0;  // zero until the record is published

  static constexpr std::uint16_t published = 0xa55a;
};

// One side's view of a ring's memory.
class RingView {
 public:
  static constexpr std::size_t header_size = sizeof(RingHeader);
  static constexpr std::size_t min_capacity = 4096;

  RingView() = default;
  // `bytes` is aligned, and its size is a power of two, at least min_capacity.
  RingView(RingControl& control, Buffer bytes)
      : control_(&control),
        bytes_(bytes.data()),
        capacity_(bytes.size()),
        piece_(std::min(capacity_ / 4, largest_piece)) {}

  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  // A payload above this is streamed, in pieces of this size.
  [[nodiscard]] std::size_t piece() const { return piece_; }

  // A message that fits is written whole or not at all. The margin is more than the reader's batch,
  // so an empty ring always has room for one.
  [[nodiscard]] bool fits(std::size_t size) const { return size <= capacity_ / 4 * 3; }

 protected:
  static constexpr std::size_t largest_piece = 8192;
  // Prefetching stays within this distance of a streamed message's ends. Between, memcpy is faster.
  static constexpr std::size_t prefetched_span = 65536;

  static constexpr std::uint64_t padded(std::uint64_t size) {
    return (size + 7) & ~std::uint64_t{7};
  }

  [[nodiscard]] std::size_t offset(std::uint64_t position) const {
    return position & (capacity_ - 1);
  }
  [[nodiscard]] std::atomic_ref<std::uint64_t> header_at(std::uint64_t position) const {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(bytes_ + offset(position)));
  }

  RingControl* control_ = nullptr;
  std::byte* bytes_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t piece_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace mpsystem::shm
