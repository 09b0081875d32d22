#pragma once

#include <vector>

#include "mpsystem/core/peer_queues.h"
#include "mpsystem/core/transport.h"

namespace mpsystem {

struct Outgoing {
  Pe to = 0;
  Lane lane = Lane::data;
  Opcode opcode = 0;
  Bytes payload;
  Chunk* chunk = nullptr;  // if the payload is in one that may be taken
};

// Hands messages to the routes, and keeps track of those that found no room: it remembers what was
// refused, and queues what may not be. It never waits.
class Outbox {
 public:
  // `routes` is by PE number.
  Outbox(Context& context, Pe self, std::vector<Route*> routes);

  [[nodiscard]] Route& route(Pe to) const { return *routes_[to]; }
  // Nothing is refused, queued or being dropped, so a send may go straight to its route.
  [[nodiscard]] bool clear() const { return clear_; }
  // It may be asked without the turn.
  [[nodiscard]] bool has_queued() const { return has_queued_.load(std::memory_order_relaxed); }
  [[nodiscard]] QueueCounts queued_for(Pe to) const;

  // Returns whether the message was sent, or dropped because its receiver is quitting.
  bool submit(const Outgoing& message, WhenFull when_full);
  // Whether submit would say yes. After a no, room ends this PE's sleep.
  bool has_room(Pe to, Lane lane, std::size_t size);

  void queue(const Outgoing& message);
  // Sends as much of the queues as there is room for.
  void advance();
  void discard_queued();

  // Only a layer's latest refusal for each PE and lane counts.
  void note_refusal(Layer layer, Pe to, Lane lane, std::size_t size);
  void forget_refusal(Layer layer, Pe to, Lane lane);
  // Whether any that the layer was refused has room. Each is reported once.
  bool found_room(Layer layer);
  bool has_room_to_report(Layer layer);

  void survey(Backlog& into) const;

 private:
  struct Refusal {
    Layer layer = Layer::runtime;
    Pe to = 0;
    Lane lane = Lane::data;
    std::size_t size = 0;
  };

  [[nodiscard]] bool behind_queue(Pe to, Lane lane) const {
    return lane == Lane::data && queued_.peers().contains(to);
  }
  bool is_over(const Refusal& refusal, Layer layer) {
    return refusal.layer == layer && has_room(refusal.to, refusal.lane, refusal.size);
  }
  [[nodiscard]] bool would_drop(Pe to) const;
  bool send_or_drop(const Outgoing& message, WhenFull when_full);
  void update_flags() {
    has_queued_.store(!queued_.empty(), std::memory_order_relaxed);
    clear_ = refusals_.empty() && queued_.empty() && !dropping_;
  }

  Context& context_;
  Pe self_;
  std::vector<Route*> routes_;
  bool clear_ = true;
  std::atomic<bool> has_queued_ = false;
  bool dropping_ = false;  // a message to a quitting PE has been dropped
  bool queue_advanced_ = false;
  std::vector<Refusal> refusals_;
  PeerQueues queued_;
  std::vector<QueueCounts> counts_;  // by PE number, as far as any was queued for
};

}  // namespace mpsystem
