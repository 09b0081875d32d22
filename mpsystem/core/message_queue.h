#pragma once

#include <cstring>

#include "mpsystem/core/byte_queue.h"

namespace mpsystem {

// A FIFO of whole messages, with no allocation per message.
class MessageQueue {
 public:
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  // Appends a message and returns where the caller must put its payload.
  std::byte* push(const Envelope& envelope) {
    std::byte* record = bytes_.push(sizeof envelope + envelope.size);
    std::memcpy(record, &envelope, sizeof envelope);
    return record + sizeof envelope;
  }

  void push(Pe pe, Opcode opcode, Bytes payload) {
    copy_bytes(push({pe, opcode, payload.size()}), payload);
  }

  [[nodiscard]] Envelope front() const {
    MPSYSTEM_AUDIT(!empty());
    Envelope envelope;
    std::memcpy(&envelope, bytes_.front(), sizeof envelope);
    return envelope;
  }

  // Valid until pop.
  [[nodiscard]] Bytes front_payload() const {
    return {bytes_.front() + sizeof(Envelope), front().size};
  }

  // Removes the first message, after copying its payload to `into` unless that is null.
  void pop(std::byte* into = nullptr) {
    const Bytes payload = front_payload();
    if (into != nullptr) copy_bytes(into, payload);
    bytes_.pop(sizeof(Envelope) + payload.size());
  }

 private:
  ByteQueue bytes_;
};

}  // namespace mpsystem
