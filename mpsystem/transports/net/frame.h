// A frame is one transfer on the data or system tag: a header, then records back to back.
// Integers are in the host's byte order.
#pragma once

#include <cstdint>
#include <cstring>

#include "mpsystem/base/assert.h"
#include "mpsystem/base/block.h"
#include "mpsystem/base/opcodes.h"

namespace mpsystem::net {

// MPI libraries send this much eagerly, so a frame arrives with no further call by its sender.
inline constexpr std::size_t frame_capacity = 8192 - 64;

// How many frames of one lane may be on their way to a peer. It is below the 64 that MPICH queues
// for a process from the others of its host, so one sender leaves its system messages room to pass.
inline constexpr std::uint8_t credit_window = 48;

// Sparse values, so that stray bytes are unlikely to pass for a frame.
enum class FrameKind : std::uint8_t {
  messages = 0xa5,
  credit = 0xb6,
  cue = 0xc7,
  slice = 0xd8,
  trial = 0xe9
};

struct FrameHeader {
  FrameKind kind = FrameKind::messages;
  Lane lane = Lane::data;    // of the messages and the credits
  std::uint8_t credits = 0;  // handed back to the frame's receiver
  Cue::Kind cue = Cue::Kind::ready;
  // Messages and slices: how many system frames the sender had posted to this peer. Cue: the error.
  std::uint32_t value = 0;
};

// Followed by the payload, unless that is oversized. Those of a frame travel together as its body.
struct Record {
  std::uint32_t size = 0;
  std::uint32_t opcode = 0;

  static constexpr std::size_t max_inline_size = frame_capacity - sizeof(FrameHeader) - 8;

  static constexpr bool oversized(std::size_t size) { return size > max_inline_size; }
  static constexpr std::size_t footprint(std::size_t size) {
    return sizeof(Record) + (oversized(size) ? 0 : size);
  }
  static Record at(const std::byte* bytes) {
    Record record;
    std::memcpy(&record, bytes, sizeof record);
    return record;
  }
};
static_assert(sizeof(FrameHeader) == 8 && sizeof(Record) == 8);

// An oversized message up to this size may instead go in frames of its own, which saves the round
// trip of a body. Each of these slices has the message's record, and then part of the payload.
inline constexpr std::size_t max_sliced_size = std::size_t{96} << 10;
inline constexpr std::size_t slice_payload = std::size_t{16} << 10;
inline constexpr std::size_t slice_capacity = sizeof(FrameHeader) + sizeof(Record) + slice_payload;
constexpr std::size_t slices_for(std::size_t size) {
  return (size + slice_payload - 1) / slice_payload;
}

// Where a payload goes in a body whose earlier ones end here.
constexpr std::size_t place_in_body(std::size_t end) {
  return (end + cache_line - 1) / cache_line * cache_line;
}

// A send buffer. It has no memory until its first message.
class FrameWriter {
 public:
  [[nodiscard]] bool empty() const { return size_ == sizeof(FrameHeader); }
  [[nodiscard]] bool fits(std::size_t size) const {
    return size_ + Record::footprint(size) <= frame_capacity;
  }

  void append(Opcode opcode, Bytes payload) {
    if (!block_) block_ = Block(frame_capacity);
    const Record record{static_cast<std::uint32_t>(payload.size()), opcode};
    std::memcpy(block_.data() + size_, &record, sizeof record);
    if (!Record::oversized(record.size)) copy_bytes(block_.data() + size_ + sizeof record, payload);
    size_ += Record::footprint(record.size);
  }

  // These two need a message in the buffer.
  [[nodiscard]] Bytes records() const {
    return Bytes(block_.data(), size_).subspan(sizeof(FrameHeader));
  }
  Bytes seal(const FrameHeader& header) {
    std::memcpy(block_.data(), &header, sizeof header);
    return {block_.data(), size_};
  }

  void clear() { size_ = sizeof(FrameHeader); }

 private:
  Block block_;
  std::size_t size_ = sizeof(FrameHeader);
};

}  // namespace mpsystem::net
