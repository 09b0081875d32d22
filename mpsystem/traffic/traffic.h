#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/traffic/dues.h"
#include "mpsystem/traffic/handshake.h"
#include "mpsystem/traffic/inbox.h"
#include "mpsystem/traffic/loopback.h"
#include "mpsystem/traffic/outbox.h"

namespace mpsystem {

// What send, probe, recv, wait and flush promise, for every layer and on every backend. Its caller
// has checked the arguments, and has the turn. sending.cc, receiving.cc, losses.cc and traffic.cc
// define it.
class Traffic {
 public:
  // In a concurrent job, a copy of more than this is made without the turn.
  static constexpr std::size_t longest_copy_in_turn = std::size_t{1} << 20;

  // Together the transports reach every other PE. The first that reaches a PE carries its traffic.
  Traffic(EnginePort& port, Pacing& pacing, const JobInfo& info,
          std::vector<std::unique_ptr<Transport>> transports,
          std::optional<std::size_t> backlog_limit);

  [[nodiscard]] const JobInfo& info() const { return info_; }
  [[nodiscard]] const Links& links() const { return links_; }

  // The usual send, if nothing stands in its way. After a no, call send.
  bool send_at_once(Pe to, Opcode opcode, Bytes payload, Lane lane, bool may_wait) {
    return outbox_.is_clear(to) && outbox_.route(to).send(to, opcode, payload, lane, may_wait);
  }
  bool send(Layer layer, const Outgoing& message, WhenFull when_full);
  Chunk loan(Layer layer, Pe to, std::size_t capacity, WhenFull when_full);
  // Returns whether it has flushed. If it is given `woken`, it takes that and gives up.
  bool flush(Duration limit = forever, std::atomic<bool>* woken = nullptr);
  [[nodiscard]] QueueCounts queued_for(Pe to) const { return outbox_.queued_for(to); }

  bool has_left_queue(Pe to, std::uint64_t entered) { return outbox_.has_left(to, entered); }

  // If this says yes, the runtime's probe would say no and do nothing.
  [[nodiscard]] bool quiet() const {
    return inbox_.quiet() && !outbox_.has_queued() && !has_news();
  }
  std::optional<Envelope> probe(Layer layer) {
    const Offer* const offer = look(layer, 0);
    if (offer == nullptr) return std::nullopt;
    inbox_.reserve(layer, *offer);
    return as_delivered(offer->envelope);
  }
  // As probe, but it takes a collective's message that fits `into`. Returns whether it has.
  bool probe_or_take(Buffer into, Envelope& next) {
    const Offer* const offer = look(Layer::services, 0);
    if (offer == nullptr) return false;
    next = offer->envelope;
    if (is_taken_at_once(next, into)) return inbox_.take(Layer::services, *offer, into.data());
    inbox_.reserve(Layer::services, *offer);
    return false;
  }
  static bool is_taken_at_once(const Envelope& message, Buffer into) {
    return opcodes::is_collective(message.opcode) && message.size <= into.size();
  }
  // For a job that is not concurrent: the message may be assembled in `into`, with the turn held.
  Envelope recv_directly(Layer layer, Buffer into) {
    const Offer* offer = look(layer, into.size());
    for (;; offer = nullptr) {
      if (offer == nullptr || offer->envelope.size > into.size()) {
        offer = await_fit(layer, offer, into, into.size());
      }
      const Envelope message = as_delivered(offer->envelope);
      if (inbox_.take(layer, *offer, into.data())) return message;
    }
  }
  Envelope recv(Layer layer, Buffer into) {
    if (pacing_.turn == nullptr) return recv_directly(layer, into);
    const Offer* offer = look(layer, 0);
    if (offer == nullptr || offer->envelope.size > into.size())
      offer = await_fit(layer, offer, into, 0);
    const Envelope message = as_delivered(offer->envelope);
    if (message.size > longest_copy_in_turn) {
      take_through_copy(layer, *offer, into.first(message.size));
    } else {
      const bool whole = inbox_.take(layer, *offer, into.data());
      MPSYSTEM_ASSERT(whole);
    }
    return message;
  }
  Chunk borrow(Layer layer, Envelope& message);
  bool fetch(Pe owner, const Exposure& bytes, std::byte* into);
  // The cue that ends the job may be behind system messages.
  const std::optional<Ending>& ending() {
    if (!links_.ending() && !quiet()) ignoring_shortage([this] { take_in_arrivals(false); });
    return links_.ending();
  }

  // The runtime's wait takes `woken`. Any other layer passes null, is also told of room when a
  // queue has advanced, and gets Event::woken when a PE has quit or is lost, or the job is ending.
  Event wait(Layer layer, Duration limit, std::atomic<bool>* woken);
  // Whether the runtime's wait has an event that no thread has been told of, other than a wake.
  bool has_event();
  // After the runtime's wait has timed out. As Dues's.
  std::optional<Duration> owed_to_poller_since();

  // From now on, each arrival for the services is work that ends the runtime's waits.
  void wake_for_services() { wakes_for_services_ = true; }
  // Says whether they also have work in their own hands. Each yes is a new piece.
  void note_service_work(bool any);
  BacklogLimit& backlog_limit() { return backlog_limit_; }
  RollCall& roll_call() { return roll_call_; }

  // For a job that survives its workers, whose transports must be Severable. `roster` has every PE,
  // as of this life's start. `on_told` is called as the runtime receives each PeerEvent.
  void follow_lives(std::span<const Life> roster, bool has_services,
                    std::function<void(const Life&)> on_told);
  // Any thread may call these two. The first says that there is something in Pacing::news.
  void note_news();
  [[nodiscard]] bool has_news() const { return has_news_.load(); }

  // For the helper thread. As Transport's.
  bool advance_unattended();
  Survey survey(bool may_poll);

  // What sync and shutdown need.
  Handshake& handshake() { return handshake_; }
  void advance() { look(Layer::runtime, 0); }
  void dismiss_line() { outbox_.dismiss_line(); }
  // Once the port is discarding: drops a bounded number of arrivals. Returns whether that left
  // none.
  bool discard_arrivals();
  [[nodiscard]] bool flushed() const {
    return !outbox_.has_queued() && std::ranges::all_of(transports_, &Transport::flushed);
  }
  void stop_sending();
  [[nodiscard]] bool settled() const;
  void close();

 private:
  void advance_queues() {
    if (outbox_.has_queued()) outbox_.advance(pacing_.next_poll_is_thorough);
  }
  // Advances sends, handles cues, and gives the layer's next message, if there is one.
  const Offer* look(Layer layer, std::size_t direct_capacity) {
    advance_queues();
    const Offer* const offer = inbox_.next(layer, direct_capacity);
    return port_.cues().empty() && !has_news() ? offer : look_after_cues(layer, direct_capacity);
  }
  [[nodiscard]] Envelope as_delivered(const Envelope& envelope) const {
    if (envelope.opcode < opcodes::farewell) return envelope;
    const bool farewell = envelope.opcode == opcodes::farewell;
    return {envelope.sender, farewell ? info_.notice_opcode : info_.peer_opcode.value_or(0),
            envelope.size};
  }
  [[nodiscard]] Want want_of(Layer layer, Pe to, Lane lane, std::size_t size) const {
    return {layer, caller(), to, lane, size, links_.changes_told(to)};
  }
  [[nodiscard]] ThreadId caller() const { return pacing_.turn != nullptr ? this_thread_id() : 0; }
  static bool take(std::atomic<bool>* woken) {
    return woken != nullptr && woken->load() && woken->exchange(false);
  }

  std::vector<Transport*> find_routes();
  template <typename Attempt>
  bool find_room(const Want& want, WhenFull when_full, Attempt try_once);
  bool was_promised_room(const Want& want, WhenFull when_full);
  bool await_room(const Want& want, WhenFull when_full);
  Chunk memory_for(Pe to, std::size_t capacity);
  bool send_through_copy(const Want& want, const Outgoing& message, WhenFull when_full);

  const Offer* look_after_cues(Layer layer, std::size_t direct_capacity);
  const Offer* look_or_repeat_notice(Layer layer, std::size_t direct_capacity);
  const Offer* await(Layer layer, std::size_t direct_capacity);
  const Offer* await_fit(Layer layer, const Offer* offer, Buffer into, std::size_t direct_capacity);
  void take_through_copy(Layer layer, const Offer& offer, Buffer into);
  void take_in_arrivals(bool data_too = true);
  void handle_cues();
  void post_notice(const Ending& ending);

  void take_in_news() noexcept;
  [[nodiscard]] Severable& route_to(const Life& life) const;
  void note_loss(const Life& life);
  void note_return(const Life& life);
  void tell_of(const Life& life);

  void report_room(Pe peer);
  bool found_room(Layer layer, bool thorough);
  bool found_departure();
  bool found_service_work();
  std::uint64_t service_work();

  EnginePort& port_;
  Pacing& pacing_;
  const JobInfo& info_;
  std::vector<std::unique_ptr<Transport>> transports_;
  std::atomic<bool> has_news_ = false;
  Links links_;
  BacklogLimit backlog_limit_;
  Inbox inbox_;
  Loopback loopback_;
  Outbox outbox_;
  RollCall roll_call_{info_.this_pe, links_, outbox_, pacing_};
  Handshake handshake_;
  Dues dues_;
  std::uint64_t departures_reported_ = 0;
  bool has_services_ = false;
  bool wakes_for_services_ = false;
  bool services_hold_work_ = false;
  std::uint64_t pieces_of_service_work_ = 0;
};

}  // namespace mpsystem
