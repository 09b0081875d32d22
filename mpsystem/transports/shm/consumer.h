#pragma once

#include <memory>

#include "mpsystem/transports/shm/body_reader.h"

namespace mpsystem::shm {

// The receiving end of one ring.
class Consumer {
 public:
  // `offer` has the sender, the lane and the transport.
  Consumer(const OwnEnd& own, std::size_t from, const Offer& offer)
      : ring_(own.segment.ring(offer.lane, from, own.slot)),
        message_(offer),
        own_(own),
        senders_event_count_(own.segment.control_block(from).event_count),
        from_(from) {}

  // Whether there is any sign of a message.
  [[nodiscard]] bool stirring() const { return open_ != Open::none || ring_.has_record(); }

  // After stirring: whether message() can be offered, as in Transport::poll.
  bool ready(std::size_t direct_capacity) {
    if (open_ == Open::none) open();
    return open_ == Open::record || body_ready(direct_capacity);
  }

  [[nodiscard]] const Offer& message() const { return message_; }

  // As Transport's.
  bool take(std::byte* into) {
    if (open_ != Open::record) return take_body(into);
    const std::size_t size = message_.envelope.size;
    if (into != nullptr) ring_.copy({into, size});
    if (ring_.pop(size)) senders_event_count_.notify();
    open_ = Open::none;
    return true;
  }
  Chunk take_in_place();
  void survey(Survey& into) const;
  // As BodyReader's. The first returns the second.
  bool retire() {
    if (bodies_) bodies_->retire();
    return pins_pool();
  }
  [[nodiscard]] bool pins_pool() const { return bodies_ && bodies_->pins_pool(); }

  // Counts the polls since the last message.
  unsigned idle_polls = 0;

 private:
  enum class Open : std::uint8_t { none, record, body };

  void open() {
    const RingHeader header = ring_.header();
    message_.envelope.opcode = header.opcode;
    idle_polls = 0;
    if (header.kind != RecordKind::message || header.size > ring_.max_payload() ||
        header.opcode > opcodes::farewell) {
      return open_other();
    }
    message_.envelope.size = header.size;
    open_ = Open::record;
    own_.port.count_arrived(message_.envelope.sender);
  }

  void open_other();
  bool body_ready(std::size_t direct_capacity);
  bool take_body(std::byte* into);

  Open open_ = Open::none;
  RingReader ring_;
  Offer message_;
  const OwnEnd& own_;
  EventCount& senders_event_count_;
  std::size_t from_;
  std::unique_ptr<BodyReader> bodies_;  // made on first use
};

}  // namespace mpsystem::shm
