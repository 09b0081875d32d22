// What passes over a link: frames, each a header and perhaps a payload. Each lane has a link of its
// own, so data cannot hold a system message up. Integers are in the host's byte order.
#pragma once

#include <algorithm>
#include <cstring>

#include "mpsystem/transport.h"

namespace mpsystem::tcp {

// Sparse values, so that stray bytes are unlikely to pass for a frame.
enum class FrameKind : std::uint16_t {
  message = 0xa5,  // `value` is its size. Its first piece follows
  piece = 0xb6,    // the next piece of that message follows
  credit = 0xc7,   // the reader has taken messages that cost `value`
  cue = 0xd8,      // `opcode` is its kind, and `value` its error
  cut = 0xe9,      // quit has given up the last `value` messages; the first may have begun
  fence = 0xfa,    // what follows must not pass the sender's first `value` system messages
};

struct Header {
  FrameKind kind = FrameKind::message;
  std::uint16_t opcode = 0;
  std::uint32_t value = 0;

  static Header of_message(Opcode opcode, std::size_t size) {
    return {FrameKind::message, static_cast<std::uint16_t>(opcode),
            static_cast<std::uint32_t>(size)};
  }
  static Header at(const std::byte* bytes) {
    Header header;
    std::memcpy(&header, bytes, sizeof header);
    return header;
  }
  [[nodiscard]] Bytes bytes() const { return std::as_bytes(std::span(this, 1)); }
};
static_assert(sizeof(Header) == 8);

constexpr std::size_t frame_size(std::size_t payload) { return sizeof(Header) + payload; }

// Above this size, a message has memory of its own at both ends.
inline constexpr std::size_t largest_small = 8192;
constexpr bool is_large(std::size_t size) { return size > largest_small; }

// Credits and cuts may pass between two pieces.
inline constexpr std::size_t longest_piece = std::size_t{256} << 10;
constexpr std::size_t next_piece(std::size_t rest) { return std::min(rest, longest_piece); }

// Flow control. A sender may begin a message while those that are not yet credited cost less than
// the lane's window, so the reader can always take in what has come. Each costs more than its size,
// which bounds the number that one poll may have to take in.
constexpr std::size_t cost_of(std::size_t size) { return 128 + size; }

inline PerLane<std::size_t> windows_for(Pe pe_count) {
  constexpr std::size_t for_all_peers = std::size_t{64} << 20;
  return {std::clamp<std::size_t>(for_all_peers / pe_count, 256 << 10, 4 << 20), 64 << 10};
}

}  // namespace mpsystem::tcp
