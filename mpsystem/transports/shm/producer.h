#pragma once

#include "mpsystem/transports/shm/ring_writer.h"
#include "mpsystem/transports/shm/segment.h"

namespace mpsystem::shm {

// The sending end of one ring. It tells the receiver of what it writes.
class Producer {
 public:
  Producer(const OwnEnd& own, Lane lane, std::size_t to)
      : ring_(own.segment.ring(lane, own.slot, to)),
        control_block_(own.segment.control_block(to)),
        lane_(lane),
        active_(control_block_.active[own.slot / 64][lane]),
        bit_(std::uint64_t{1} << own.slot % 64) {}

  // As RingWriter's.
  [[nodiscard]] std::size_t max_payload() const { return ring_.max_payload(); }
  bool has_room(std::size_t size) { return ring_.has_room(size); }
  void move_into_ring() { ring_.move_into_ring(); }
  void put(RecordKind kind, Opcode opcode, Bytes head, Bytes tail = {}) {
    ring_.put(kind, opcode, head, tail);
    notify();
  }

  // Usually two reads of a line that nobody is writing.
  void notify() {
    if ((active_.load() & bit_) == 0) {
      active_.fetch_or(bit_);
      control_block_.news.fetch_or(ControlBlock::active_in(lane_));
    }
    control_block_.event_count.notify();
  }

 private:
  RingWriter ring_;
  ControlBlock& control_block_;
  Lane lane_;
  std::atomic<std::uint64_t>& active_;
  std::uint64_t bit_;
};

}  // namespace mpsystem::shm
