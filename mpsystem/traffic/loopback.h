#pragma once

#include "mpsystem/traffic/inbox.h"

namespace mpsystem {

// Carries a PE's messages to itself by adding them to its inbox, so it is never polled.
class Loopback final : public Transport {
 public:
  Loopback(Pe self, Inbox& inbox, const Pacing& pacing)
      : self_(self), inbox_(inbox), pacing_(pacing) {}

  bool send(Pe /*to*/, Opcode opcode, Bytes payload, Lane lane, bool /*may_wait*/) override {
    inbox_.require_room();
    copy_bytes(inbox_.add(lane, {self_, opcode, payload.size()}), payload);
    pacing_.event_count->notify();
    return true;
  }
  bool send_chunk(Pe /*to*/, Opcode opcode, Chunk& chunk, std::size_t size,
                  bool /*committed*/) override {
    inbox_.require_room();
    inbox_.add({self_, opcode, size}, chunk);
    pacing_.event_count->notify();
    return true;
  }
  bool has_room(Pe /*to*/, Lane /*lane*/, std::size_t /*size*/) override { return true; }
  void send_cue(const Cue& cue) override { MPSYSTEM_ASSERT(cue.peer != self_); }

  bool advance() override { return false; }
  [[nodiscard]] bool flushed() const override { return true; }
  const Offer* poll(PollRequest /*request*/) override { return nullptr; }
  bool take(Lane /*lane*/, Pe /*sender*/, std::byte* /*into*/) override { return false; }

 private:
  Pe self_;
  Inbox& inbox_;
  const Pacing& pacing_;  // the descriptor, or another thread, may be waiting
};

}  // namespace mpsystem
