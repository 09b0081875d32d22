#pragma once

#include <array>

#include "mpsystem/os/memory.h"
#include "mpsystem/traffic/terms.h"

namespace mpsystem {

// Counts the runtime's messages for termination detection, in a job that has services.
class MessageCounter {
 public:
  void switch_on(Pe pe_count) {
    row_ = pe_count + 1;
    memory_ = os::Mapping::anonymous((max_opcode + 1) * row_ * sizeof(MessageCounts));
  }

  void count_sent(Opcode opcode, Pe to) { count(&MessageCounts::sent, opcode, to); }
  void count_received(const Envelope& message) {
    count(&MessageCounts::received, message.opcode, message.sender);
  }

  // Those of a life that has ended would never balance.
  void forget(Pe peer) {
    for (Opcode opcode = 0; row_ != 0 && opcode <= max_opcode; ++opcode) {
      if (totals_[opcode].sent != 0 || totals_[opcode].received != 0) with_peer(opcode, peer) = {};
    }
  }

  // Those to and from `peers`, or all if that is empty.
  [[nodiscard]] MessageCounts total(std::span<const Opcode> opcodes,
                                    std::span<const Pe> peers) const {
    MessageCounts sum;
    for (const Opcode opcode : opcodes) {
      const MessageCounts& all = totals_.at(opcode);
      if (peers.empty()) sum += all;
      if (all.sent == 0 && all.received == 0) continue;
      for (const Pe peer : peers) sum += with_peer(opcode, peer);
    }
    return sum;
  }

 private:
  void count(std::uint64_t MessageCounts::* way, Opcode opcode, Pe peer) {
    if (row_ == 0 || opcode > max_opcode) return;
    ++(totals_[opcode].*way);
    ++(with_peer(opcode, peer).*way);
  }
  [[nodiscard]] MessageCounts& with_peer(Opcode opcode, Pe peer) const {
    return reinterpret_cast<MessageCounts*>(memory_.data())[opcode * row_ + peer];
  }

  std::size_t row_ = 0;
  os::Mapping memory_;  // a row for each opcode, which costs nothing until it is used
  std::array<MessageCounts, max_opcode + 1> totals_{};
};

}  // namespace mpsystem
