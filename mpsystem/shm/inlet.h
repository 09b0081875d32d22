#pragma once

#include "mpsystem/shm/ring_reader.h"
#include "mpsystem/shm/segment.h"

namespace mpsystem::shm {

// What a PE's inlets have in common.
struct Intake {
  Pe self = 0;
  Context& context;
  BlockPool& pool;
};

// The receiving end of one ring. It assembles a message that is too large to wait there.
class Inlet {
 public:
  // `offer` has the sender, the lane and the transport.
  Inlet(const Segment& segment, std::size_t from, std::size_t to, const Offer& offer)
      : ring_(segment.control(offer.lane, from, to), segment.ring(offer.lane, from, to)),
        senders_bell_(segment.mailbox(from).bell),
        message_(offer) {}

  // Whether there is any sign of a message.
  [[nodiscard]] bool stirring() const { return open_ || ring_.has_header(); }

  // After stirring: whether message() can be offered, as in Transport::poll.
  bool ready(Intake& intake, std::size_t direct_capacity) {
    if (!open_) open(intake);
    return message_.envelope.size <= ring_.piece() || streamed_ready(intake, direct_capacity);
  }

  [[nodiscard]] const Offer& message() const { return message_; }

  // As Transport::take.
  bool take(Intake& intake, std::byte* into) {
    MPSYSTEM_AUDIT(open_);
    if (message_.envelope.size > ring_.piece()) return take_streamed(intake, into);
    read(into, message_.envelope.size);
    open_ = false;
    return true;
  }

  // Counts the polls since the last message.
  unsigned idle_polls = 0;

 private:
  void open(Intake& intake) {
    const RingHeader header = ring_.header();
    if (header.mark != RingHeader::published ||
        !well_formed(message_.lane, header.opcode, header.size)) {
      reject(intake);
    }
    ring_.open(header.size);
    message_.envelope.opcode = header.opcode;
    message_.envelope.size = header.size;
    open_ = true;
    idle_polls = 0;
    ++intake.context.frames_arrived;
  }

  void read(std::byte* into, std::size_t count) {
    if (ring_.read(into, count)) senders_bell_.ring();
  }

  void read_available(std::byte* message);
  bool streamed_ready(Intake& intake, std::size_t direct_capacity);
  bool take_streamed(Intake& intake, std::byte* into);
  [[noreturn]] void reject(const Intake& intake) const;

  RingReader ring_;
  Bell& senders_bell_;
  Offer message_;
  bool open_ = false;
  Block assembly_;
};

}  // namespace mpsystem::shm
