#pragma once

#include <cstring>

#include "mpsystem/base/byte_queue.h"
#include "mpsystem/base/fifo.h"
#include "mpsystem/chunk.h"

namespace mpsystem {

// A FIFO of whole messages, with no allocation per message.
class MessageQueue {
 public:
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  // About how much memory a message takes here.
  static constexpr std::size_t footprint(std::size_t size) { return sizeof(Header) + size; }

  // Appends a message and returns where the caller must put its payload.
  std::byte* push(const Envelope& envelope) {
    return push_header(envelope, false, envelope.size) + sizeof(Header);
  }

  // Appends the message in `chunk`, and keeps that unless it would waste memory.
  void push(const Envelope& envelope, Chunk& chunk) {
    if (envelope.size < least_in_chunk || chunk.capacity() > 2 * envelope.size) {
      return copy_bytes(push(envelope), {chunk.data(), envelope.size});
    }
    chunks_.push(std::move(chunk));
    push_header(envelope, true, 0);
  }

  [[nodiscard]] Envelope front() const {
    const Header first = header();
    return {first.sender, first.opcode, first.size};
  }

  // Valid until pop.
  [[nodiscard]] Bytes front_payload() const {
    const Header first = header();
    return {first.in_chunk ? chunks_[0].data() : bytes_.front() + sizeof first, first.size};
  }

  // The first message's chunk, which the caller may take before pop(), or null if it has none.
  Chunk* front_chunk() { return header().in_chunk ? &chunks_[0] : nullptr; }

  // Removes the first message, after copying its payload to `into` unless that is null.
  void pop(std::byte* into = nullptr) {
    const Header first = header();
    if (into != nullptr) copy_bytes(into, front_payload());
    if (first.in_chunk) pop_chunk();
    bytes_.pop(first.record_size());
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    bytes_.for_each_record([&](const std::byte* record) {
      const Header each = header_at(record);
      visit(Envelope{each.sender, each.opcode, each.size});
      return each.record_size();
    });
  }

 private:
  static constexpr std::size_t least_in_chunk = 4096;

  struct Header {
    Pe sender = 0;
    Opcode opcode = 0;
    std::uint32_t size = 0;
    bool in_chunk = false;  // or else the payload follows

    [[nodiscard]] std::size_t record_size() const { return sizeof(Header) + (in_chunk ? 0 : size); }
  };

  static Header header_at(const std::byte* record) {
    Header found;
    std::memcpy(&found, record, sizeof found);
    return found;
  }

  [[nodiscard]] Header header() const {
    MPSYSTEM_AUDIT(!empty());
    return header_at(bytes_.front());
  }

  std::byte* push_header(const Envelope& envelope, bool in_chunk, std::size_t following) {
    const Header header{envelope.sender, envelope.opcode, static_cast<std::uint32_t>(envelope.size),
                        in_chunk};
    std::byte* const record = bytes_.push(sizeof header + following);
    std::memcpy(record, &header, sizeof header);
    return record;
  }

  [[gnu::noinline]] void pop_chunk() { chunks_.pop(); }

  ByteQueue bytes_;
  Fifo<Chunk> chunks_;
};

}  // namespace mpsystem
