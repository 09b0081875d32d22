#pragma once

#include <vector>

#include "mpsystem/base/thread_id.h"
#include "mpsystem/traffic/engine_port.h"
#include "mpsystem/traffic/links.h"
#include "mpsystem/traffic/peer_queues.h"

namespace mpsystem {

struct Outgoing {
  Pe to = 0;
  Lane lane = Lane::data;
  Opcode opcode = 0;
  Bytes payload;
  Chunk* chunk = nullptr;  // if the payload is in one that may be taken
};

// The room that a message needs, and who wants it. `thread` is as in Dues.
struct Want {
  Layer layer = Layer::runtime;
  ThreadId thread = 0;
  Pe to = 0;
  Lane lane = Lane::data;
  std::size_t size = 0;
  bool is_long_copy = false;  // it will be copied without the turn
};

// Hands messages to the transports, and keeps track of those that found no room: it remembers what
// was refused, queues what may not be, and keeps waiting threads in line. It never waits.
class Outbox {
 public:
  // A thread's place in the line for one lane of one PE, for as long as this lives.
  class Place {
   public:
    Place(Outbox& outbox, const Want& want);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    // Its thread has tried, and found no room.
    void note_failure() { insists_ = passed_; }

   private:
    friend Outbox;

    Outbox& outbox_;
    Want want_;
    std::uint64_t after_;  // it follows so many queued messages, as in QueueCounts
    // A newcomer need not wait for this thread to get a core, as long as there is room for it. Once
    // that has cost the thread its room, it lets nobody pass.
    bool passed_ = false;
    bool insists_ = false;
  };

  // While this lives, no other long copy for that PE finds room, which bounds their memory.
  class LongCopy {
   public:
    LongCopy(Outbox& outbox, Pe to);
    LongCopy(const LongCopy&) = delete;
    LongCopy& operator=(const LongCopy&) = delete;
    ~LongCopy();

   private:
    Outbox& outbox_;
    Pe to_;
  };

  // `routes` is by PE number.
  Outbox(EnginePort& port, Links& links, const Pacing& pacing, Pe self,
         std::vector<Transport*> routes);

  [[nodiscard]] Transport& route(Pe to) const { return *routes_[to]; }
  // Nothing is refused, queued, in line or being dropped, so a send may go straight to its route.
  [[nodiscard]] bool clear() const { return clear_; }
  // It may be asked without the turn.
  [[nodiscard]] bool has_queued() const { return has_queued_.load(std::memory_order_relaxed); }
  [[nodiscard]] QueueCounts queued_for(Pe to) const;

  // Returns whether the message was sent, or dropped because its receiver is quitting.
  bool submit(const Want& want, const Outgoing& message, WhenFull when_full);
  // Whether submit would say yes. After a no, room ends this PE's sleep.
  bool has_room(const Want& want);

  void queue(const Outgoing& message);
  // Sends as much of the queues as there is room for.
  void advance();
  void discard_queued();
  // For quit, which the threads in line will not survive.
  void dismiss_line();

  // Only the latest refusal for each layer, thread, PE and lane counts.
  void note_refusal(const Want& want);
  void forget_refusal(const Want& want);
  // Forgets each of the layer's refusals that is over, and tells `report` its thread.
  template <typename Report>
  void end_refusals(Layer layer, Report report) {
    if (refusals_.empty()) return;
    std::erase_if(refusals_, [&](const Refusal& refused) {
      if (refused.layer != layer || !is_over(refused)) return false;
      make_promise(refused);
      report(refused.thread);
      return true;
    });
    update_flags();
  }
  bool has_refusal_to_end(Layer layer);

  // A thread that was refused may never come back, so it cannot hold a place in line. Instead, its
  // refusal is over as soon as another thread's data has passed it. And once it has been told of
  // room, its next try is accepted, to be queued if others have taken that room.
  void note_passing(const Want& want);
  bool take_promise(const Want& want);

  // Whether a queue has advanced since this was last asked.
  bool take_queue_news() { return std::exchange(queue_advanced_, false); }

  void survey(Survey& into) const;

 private:
  struct Refusal : Want {
    std::uint64_t after = 0;  // as in Place
    bool passed = false;
  };

  bool is_over(const Refusal& refused);
  void make_promise(const Want& want);
  [[nodiscard]] Place* first_in_line(Pe to, Lane lane) const;
  [[nodiscard]] bool is_due(const Place& place) const;
  bool may_go(const Want& want);
  bool send_or_drop(const Outgoing& message, WhenFull when_full);
  void tell_those_behind() const;
  void update_flags() {
    has_queued_.store(!queued_.empty(), std::memory_order_relaxed);
    clear_ = refusals_.empty() && queued_.empty() && line_.empty() && !has_closed_a_link_;
  }

  EnginePort& port_;
  Links& links_;
  const Pacing& pacing_;
  Pe self_;
  std::vector<Transport*> routes_;
  bool clear_ = true;
  std::atomic<bool> has_queued_ = false;
  bool has_closed_a_link_ = false;
  bool queue_advanced_ = false;
  std::vector<Refusal> refusals_;
  std::vector<Want> promises_;
  std::vector<Place*> line_;  // for all PEs and lanes, in order
  std::vector<Pe> copying_for_;
  PeerQueues queued_;
  std::vector<QueueCounts> counts_;  // by PE number, as far as any was queued for
};

}  // namespace mpsystem
