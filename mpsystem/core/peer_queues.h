#pragma once

#include <memory>
#include <vector>

#include "mpsystem/core/message_queue.h"
#include "mpsystem/core/pe_set.h"

namespace mpsystem {

// Whole messages in this PE's own memory, without limit, in order for each peer.
class PeerQueues {
 public:
  [[nodiscard]] bool empty() const { return peers_.empty(); }
  // Those whose queues hold something.
  [[nodiscard]] const PeSet& peers() const { return peers_; }

  // Appends a message to the queue of `envelope.sender`, and returns the place for its payload.
  std::byte* push(const Envelope& envelope) {
    const Pe peer = envelope.sender;
    if (!peers_.contains(peer)) return push_first(envelope);
    return queues_[peer]->push(envelope);
  }
  void push(Pe peer, Opcode opcode, Bytes payload) {
    copy_bytes(push({peer, opcode, payload.size()}), payload);
  }

  [[nodiscard]] const MessageQueue& of(Pe peer) const {
    MPSYSTEM_AUDIT(peers_.contains(peer));
    return *queues_[peer];
  }

  // As MessageQueue::pop.
  void pop(Pe peer, std::byte* into = nullptr) {
    queues_[peer]->pop(into);
    if (queues_[peer]->empty()) peers_.erase(peer);
  }

 private:
  std::byte* push_first(const Envelope& envelope) {
    const Pe peer = envelope.sender;
    if (peer >= queues_.size()) queues_.resize(peer + 1);
    if (!queues_[peer]) queues_[peer] = std::make_unique<MessageQueue>();
    std::byte* const place = queues_[peer]->push(envelope);
    peers_.insert(peer);
    return place;
  }

  std::vector<std::unique_ptr<MessageQueue>> queues_;  // by PE number; made on first use
  PeSet peers_;
};

}  // namespace mpsystem
