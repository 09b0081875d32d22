#pragma once

#include "mpsystem/core/inbox.h"

namespace mpsystem {

// Carries a PE's messages to itself by adding them to its inbox.
class Loopback final : public Route {
 public:
  Loopback(Pe self, Inbox& inbox, const Pacing& pacing)
      : self_(self), inbox_(inbox), pacing_(pacing) {}

  bool send(Pe /*to*/, Opcode opcode, Bytes payload, Lane lane, WhenFull /*when_full*/) override {
    inbox_.require_room();
    copy_bytes(inbox_.add(lane, {self_, opcode, payload.size()}), payload);
    pacing_.event_count->notify();
    return true;
  }
  bool send_chunk(Pe /*to*/, Opcode opcode, Chunk& chunk, std::size_t size,
                  WhenFull /*when_full*/) override {
    inbox_.require_room();
    inbox_.add({self_, opcode, size}, chunk);
    pacing_.event_count->notify();
    return true;
  }
  bool has_room(Pe /*to*/, Lane /*lane*/, std::size_t /*size*/) override { return true; }
  void send_signal(const Signal& signal) override { MPSYSTEM_ASSERT(signal.peer != self_); }

 private:
  Pe self_;
  Inbox& inbox_;
  const Pacing& pacing_;  // the descriptor, or another thread, may be waiting
};

}  // namespace mpsystem
