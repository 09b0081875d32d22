#pragma once

#include "mpsystem/shm/ring_writer.h"
#include "mpsystem/shm/segment.h"

namespace mpsystem::shm {

// The sending end of one ring. It holds what an oversized message has left to write.
class Outlet {
 public:
  Outlet(const Segment& segment, Lane lane, std::size_t from, std::size_t to)
      : ring_(segment.control(lane, from, to), segment.ring(lane, from, to)),
        mailbox_(segment.mailbox(to)),
        lane_(lane),
        active_(mailbox_.active[from / 64][lane]),
        bit_(std::uint64_t{1} << from % 64) {}

  bool has_room(std::size_t size) { return !pending() && ring_.has_room(size); }

  // After has_room.
  void send(Opcode opcode, Bytes payload, BlockPool& pool) {
    if (payload.size() > ring_.piece()) return stream(opcode, payload, pool);
    ring_.put(opcode, payload);
    notify();
  }

  [[nodiscard]] bool pending() const { return !rest_.empty(); }
  // Writes more of the pending message. Returns whether any went.
  bool advance(BlockPool& pool);
  // Gives the pending message up for good, and returns its size.
  std::size_t abandon();

 private:
  void stream(Opcode opcode, Bytes payload, BlockPool& pool);

  // Usually two reads of a line that nobody is writing.
  void notify() {
    if ((active_.load() & bit_) == 0) {
      active_.fetch_or(bit_);
      mailbox_.news.fetch_or(Mailbox::active_in(lane_));
    }
    mailbox_.bell.ring();
  }

  RingWriter ring_;
  Mailbox& mailbox_;
  Lane lane_;
  std::atomic<std::uint64_t>& active_;
  std::uint64_t bit_;
  Block overflow_;
  Bytes rest_;  // within overflow_
  std::size_t pending_size_ = 0;
};

}  // namespace mpsystem::shm
