#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/core/handshake.h"
#include "mpsystem/core/inbox.h"
#include "mpsystem/core/loopback.h"
#include "mpsystem/core/outbox.h"

namespace mpsystem {

// What send, probe, recv, wait and flush promise, for every layer and on every backend. The
// arguments are already checked.
class Traffic {
 public:
  // Together the transports reach every other PE. The first that reaches a PE carries its traffic.
  Traffic(Context& context, const JobInfo& info, std::vector<std::unique_ptr<Transport>> transports,
          std::optional<std::size_t> backlog_limit);

  [[nodiscard]] const JobInfo& info() const { return info_; }

  // As Inbox::route.
  void route(Layer layer, Layer reader) { inbox_.route(layer, reader); }

  bool send(Layer layer, Pe to, Opcode opcode, Bytes payload, Lane lane, WhenFull when_full) {
    return (outbox_.clear() && outbox_.route(to).send(to, opcode, payload, lane, when_full)) ||
           send(layer, {to, lane, opcode, payload}, when_full);
  }
  bool send(Layer layer, const Outgoing& message, WhenFull when_full);
  Chunk loan(Layer layer, Pe to, std::size_t capacity, WhenFull when_full);
  Flush flush(Duration limit = forever, bool wakeable = false);
  [[nodiscard]] QueueCounts queued_for(Pe to) const { return outbox_.queued_for(to); }

  // If this says yes, the runtime's probe would say no and do nothing.
  [[nodiscard]] bool quiet() const { return inbox_.quiet() && !outbox_.has_queued(); }
  std::optional<Envelope> probe(Layer layer) {
    const Offer* const offer = look(layer, 0);
    if (offer == nullptr) return std::nullopt;
    inbox_.reserve(layer, *offer);
    return as_delivered(offer->envelope);
  }
  Envelope recv(Layer layer, Buffer into) {
    const Offer* offer = look(layer, into.size());
    for (;; offer = nullptr) {
      if (offer == nullptr || offer->envelope.size > into.size()) {
        offer = await_fit(layer, offer, into);
      }
      const Envelope message = as_delivered(offer->envelope);
      if (inbox_.take(layer, *offer, into.data())) return message;
    }
  }
  Chunk borrow(Layer layer, Envelope& message);
  Event wait(Layer layer, Duration limit);
  std::optional<Ending> ending();

  void wake_for_services(bool now);
  BacklogLimit& backlog_limit() { return backlog_limit_; }
  RollCall& roll_call() { return roll_call_; }
  void end_collective(bool finished);
  // For a worker's quit(0).
  void excuse_from_roll_call() {
    if (inbox_.is_claimed(Layer::roll_call) && !context_.ending) roll_call_.answer();
  }

  // What the helper thread needs. The first is as Transport's.
  bool advance_unattended();
  // Whether the runtime's wait would not time out.
  bool has_event();

  // For the monitor. As Transport's.
  Backlog survey(bool may_poll);

  // What sync and shutdown need.
  Handshake& handshake() { return handshake_; }
  void advance() { look(Layer::runtime, 0); }
  // For good. What the layers have not read is discarded with the rest.
  void begin_discarding();
  // After that: drops a bounded number of arrivals. Returns whether that left none.
  bool discard_arrivals();
  [[nodiscard]] bool flushed() const;
  void stop_sending();
  [[nodiscard]] bool settled() const;
  void close();

 private:
  const Offer* look(Layer layer, std::size_t direct_capacity) {
    if (outbox_.has_queued()) outbox_.advance();
    const Offer* const offer = inbox_.next(layer, direct_capacity);
    return context_.signals.empty() ? offer : look_after_signals(layer, direct_capacity);
  }
  [[nodiscard]] Envelope as_delivered(const Envelope& envelope) const {
    const bool farewell = envelope.opcode == opcodes::farewell;
    return {envelope.sender, farewell ? info_.notice_opcode : envelope.opcode, envelope.size};
  }

  std::vector<Route*> find_routes();
  const Offer* look_after_signals(Layer layer, std::size_t direct_capacity);
  const Offer* look_or_repeat_notice(Layer layer, std::size_t direct_capacity);
  const Offer* await_fit(Layer layer, const Offer* offer, Buffer into);
  template <typename Attempt>
  bool find_room(Layer layer, Pe to, Lane lane, std::size_t size, WhenFull when_full,
                 Attempt attempt);
  const Offer* await(Layer layer, std::size_t direct_capacity);
  bool take_wake();
  bool services_have_news();
  bool found_departure(Layer layer);
  void take_in_arrivals(bool data_too = true);
  void handle_signals();
  void post_notice(const Ending& ending);

  Context& context_;
  const JobInfo& info_;
  std::vector<std::unique_ptr<Transport>> transports_;
  BacklogLimit backlog_limit_;
  Inbox inbox_;
  Loopback loopback_;
  Outbox outbox_;
  RollCall roll_call_{context_, outbox_};
  Handshake handshake_;
  std::size_t farewells_reported_ = 0;
  bool wakes_for_services_ = false;
  bool services_ask_to_wake_ = false;
  std::uint64_t services_reported_ = 0;  // as Inbox::ever_held
};

}  // namespace mpsystem
