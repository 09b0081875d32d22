#pragma once

#include <vector>

#include "mpsystem/base/life.h"
#include "mpsystem/base/opcodes.h"
#include "mpsystem/traffic/message_queue.h"

namespace mpsystem {

// Keeps the runtime's PeerEvents in the order in which mprun declared them, by letting one at a
// time into the inbox. A new life's messages wait here too, so that none comes before its return.
class HeldBack {
 public:
  void open(Pe pe_count) { waiting_.resize(pe_count + 1); }

  [[nodiscard]] bool holds_back(Pe sender) const {
    return !untold_.empty() && waiting_[sender] > 0;
  }
  // As MessageQueue's.
  std::byte* push(Lane lane, Envelope message) {
    if (lane == Lane::system) message.opcode |= in_system_lane;
    std::byte* const place = queue_.push(message);
    ++waiting_[message.sender];
    return place;
  }
  void push(const Envelope& message, Chunk& chunk) {
    queue_.push(message, chunk);
    ++waiting_[message.sender];
  }

  // For the event that has just been pushed. Returns whether it is the next to be told.
  bool note_event(const Life& life) {
    untold_.push(life);
    return untold_.size() == 1;
  }
  // The runtime has taken the event that was let in.
  Life note_told() {
    --waiting_[untold_[0].pe];
    return untold_.pop();
  }

  // Gives `admit` the lane, envelope and queue of each message, up to and including the next event.
  template <typename Admit>
  void let_in(Admit admit) {
    while (!queue_.empty()) {
      Envelope message = queue_.front();
      const Lane lane = (message.opcode & in_system_lane) != 0 ? Lane::system : Lane::data;
      message.opcode &= ~in_system_lane;
      admit(lane, message, queue_);
      queue_.pop();
      if (message.opcode == opcodes::peer_event) return;
      --waiting_[message.sender];
    }
  }

 private:
  static constexpr Opcode in_system_lane = Opcode{1} << 16U;

  MessageQueue queue_;
  Fifo<Life> untold_;
  std::vector<std::size_t> waiting_;  // by PE number: what is in the queue, and its untold events
};

}  // namespace mpsystem
