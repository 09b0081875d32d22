#pragma once

#include "mpsystem/transports/shm/direct.h"

namespace mpsystem::shm {

// Sends large messages and loans to one peer. It holds what one message has left to write, and
// until that is gone nothing else may go into `producer`.
class BodyWriter final : public ChunkSource {
 public:
  BodyWriter(const OwnEnd& own, Pool& pool, Producer& producer, std::size_t to_slot, Pe to,
             std::optional<std::size_t> direct_size);

  // Whether a message can be begun. After a no, the receiver reports room.
  bool has_room(std::size_t size) { return !pending() && can_write(size, true); }
  // After has_room. If it may wait, it does so rather than copy to the heap.
  void send(Opcode opcode, Bytes payload, bool may_wait);

  // As Transport's.
  Chunk lend(std::size_t capacity);
  bool send_chunk(Opcode opcode, Chunk& chunk, std::size_t size, bool committed);

  [[nodiscard]] bool pending() const { return !rest_.empty(); }
  [[nodiscard]] std::size_t pending_bytes() const { return rest_.size(); }
  // Writes more of the pending message. Returns whether any went.
  bool advance();
  // Gives the pending message up for good, and returns its size.
  std::size_t abandon();
  // While it has, it must not be destroyed.
  [[nodiscard]] bool has_loans() const { return loans_ > 0; }

 private:
  void take_back(Buffer memory) noexcept override;

  bool can_pool(std::size_t length);
  std::size_t pooled_length(std::size_t rest, bool first);
  bool can_write(std::size_t rest, bool first);
  bool can_go_on() { return can_write(rest_.size(), rest_.size() == size_); }

  void begin(Opcode opcode, Bytes payload);
  void stream(Opcode opcode, Bytes payload, WaitBudget* budget);
  void write_part();
  void write_pooled(std::size_t length);
  void announce(Part part, Bytes in_record = {});

  const OwnEnd& own_;
  Pool& pool_;
  Producer& producer_;
  BodyControl& control_;
  std::size_t to_slot_;
  Pe to_;
  DirectWriter direct_;

  // As in BodyControl. The second is as of the last look at the receiver.
  std::uint64_t written_ = 0;
  std::uint64_t taken_ = 0;

  std::size_t loans_ = 0;

  // The message in hand.
  Opcode opcode_ = 0;
  std::size_t size_ = 0;
  Bytes rest_;
  Chunk overflow_;  // holds rest_ between calls
};

}  // namespace mpsystem::shm
