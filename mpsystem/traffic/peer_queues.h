#pragma once

#include <memory>
#include <vector>

#include "mpsystem/base/pe_set.h"
#include "mpsystem/traffic/message_queue.h"

namespace mpsystem {

// Whole messages in this PE's own memory, in order for each peer.
class PeerQueues {
 public:
  [[nodiscard]] bool empty() const { return peers_.empty(); }
  // Those whose queues hold something.
  [[nodiscard]] const PeSet& peers() const { return peers_; }

  // Appends a message to the queue of `envelope.sender`, and returns the place for its payload.
  std::byte* push(const Envelope& envelope) {
    const Pe peer = envelope.sender;
    return peers_.contains(peer) ? queues_[peer]->push(envelope) : push_first(envelope);
  }
  // As MessageQueue::push.
  void push(const Envelope& envelope, Chunk& chunk) {
    queue_for(envelope.sender).push(envelope, chunk);
    if (!peers_.contains(envelope.sender)) peers_.insert(envelope.sender);
  }
  void push(Pe peer, Opcode opcode, Bytes payload) {
    copy_bytes(push({peer, opcode, payload.size()}), payload);
  }

  [[nodiscard]] MessageQueue& of(Pe peer) const {
    MPSYSTEM_AUDIT(peers_.contains(peer));
    return *queues_[peer];
  }

  // As MessageQueue::pop.
  void pop(Pe peer, std::byte* into = nullptr) {
    queues_[peer]->pop(into);
    if (queues_[peer]->empty()) peers_.erase(peer);
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& queue : queues_) {
      if (queue) queue->for_each(visit);
    }
  }

 private:
  MessageQueue& queue_for(Pe peer) {
    if (peer >= queues_.size()) queues_.resize(peer + 1);
    if (!queues_[peer]) queues_[peer] = std::make_unique<MessageQueue>();
    return *queues_[peer];
  }
  [[gnu::noinline]] std::byte* push_first(const Envelope& envelope) {
    std::byte* const place = queue_for(envelope.sender).push(envelope);
    peers_.insert(envelope.sender);
    return place;
  }

  std::vector<std::unique_ptr<MessageQueue>> queues_;  // by PE number; made on first use
  PeSet peers_;
};

}  // namespace mpsystem
