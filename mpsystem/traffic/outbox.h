#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "mpsystem/base/rota.h"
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
  std::uint32_t changes_told = 0;  // as in Links, when the call began
  bool is_long_copy = false;       // it will be copied without the turn
};

// Hands messages to the transports, and keeps track of those that found no room: it remembers what
// was refused, queues what may not be, and keeps waiting threads in line. It never waits.
// What holds up messages for one PE costs those for the others nothing.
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

  // `routes` is by PE number. `on_moved` is as for has_left.
  Outbox(EnginePort& port, Links& links, const Pacing& pacing, Pe self,
         const std::vector<Transport*>& routes, std::function<void(Pe)> on_moved);

  [[nodiscard]] Transport& route(Pe to) const { return *routes_[to].transport; }
  // Nothing for `to` is refused, in line or being dropped, and no queue needs advancing, so a send
  // may go straight to its route.
  [[nodiscard]] bool is_clear(Pe to) const { return routes_[to].is_clear && !has_queued(); }
  // It may be asked without the turn.
  [[nodiscard]] bool has_queued() const { return has_queued_.load(std::memory_order_relaxed); }
  [[nodiscard]] QueueCounts queued_for(Pe to) const;
  // Whether so many messages have left the queue. After a no, the next to leave calls on_moved.
  bool has_left(Pe to, std::uint64_t entered);

  // Whether it is for a life that has ended. The roll call speaks to whichever life there is.
  [[nodiscard]] bool is_stale(const Want& want) const {
    return want.layer != Layer::roll_call && !links_.leads_to(want.to, want.changes_told);
  }
  // Returns whether the message was sent, or dropped because its receiver is quitting or lost.
  bool submit(const Want& want, const Outgoing& message, WhenFull when_full);
  // Whether submit would say yes. After a no, room ends this PE's sleep.
  bool has_room(const Want& want);

  void queue(const Outgoing& message);
  // Sends what there is room for, from all queues or from the next few.
  void advance(bool all);
  void discard_queued();
  // After Links::note_change, and after Links::note_told.
  void note_change(Pe pe);
  void note_told(Pe pe) { update_route(peer(pe)); }
  // For quit, which the threads in line will not survive.
  void dismiss_line();

  // Only the latest refusal for each layer, thread, PE and lane counts.
  void note_refusal(const Want& want);
  void forget_refusal(const Want& want);
  // Forgets the layer's refusals that are over, for all PEs or the next few, and tells `report` the
  // thread of each.
  template <typename Report>
  void end_refusals(Layer layer, bool all, Report report) {
    refusing_.visit(all, [&](Peer* peer) {
      std::erase_if(peer->refusals, [&](const Refusal& refused) {
        if (refused.layer != layer || !is_over(refused)) return false;
        make_promise(refused);
        report(refused.thread);
        return true;
      });
      update_route(*peer);
      return peer->is_refusing = !peer->refusals.empty();
    });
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

  // Made when a message for it is first held up.
  struct Peer {
    Pe pe = 0;
    std::vector<Refusal> refusals{};
    std::vector<Want> promises{};
    std::vector<Place*> line{};  // for both lanes, in order
    QueueCounts counts{};
    unsigned long_copies = 0;
    bool is_refusing = false;  // it is in that rota
    bool is_queueing = false;  // and in that
    bool is_awaited = false;   // by has_left
  };

  struct Route {
    Transport* transport = nullptr;
    bool is_clear = true;
  };

  Peer& peer(Pe pe);
  bool is_over(const Refusal& refused);
  void make_promise(const Want& want);
  [[nodiscard]] static Place* first_in_line(const Peer& peer, Lane lane);
  [[nodiscard]] bool is_due(const Place& place) const;
  bool may_go(const Want& want);
  bool send_or_drop(const Outgoing& message, WhenFull when_full);
  void advance_queue(Peer& peer);
  void discard_queue(Pe to);
  void tell_those_behind(Pe to) const;
  void update_route(const Peer& peer) {
    routes_[peer.pe].is_clear = peer.refusals.empty() && peer.line.empty() &&
                                links_.carries(peer.pe) && links_.is_as_told(peer.pe);
  }
  void update_has_queued() { has_queued_.store(!queued_.empty(), std::memory_order_relaxed); }

  EnginePort& port_;
  Links& links_;
  const Pacing& pacing_;
  Pe self_;
  std::vector<Route> routes_;  // by PE number
  std::atomic<bool> has_queued_ = false;
  bool queue_advanced_ = false;
  std::vector<std::unique_ptr<Peer>> peers_;  // by PE number
  Rota<Peer*> refusing_;
  Rota<Peer*> queueing_;
  PeerQueues queued_;
  std::function<void(Pe)> on_moved_;
};

}  // namespace mpsystem
