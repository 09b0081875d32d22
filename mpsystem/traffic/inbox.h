#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "mpsystem/base/causes.h"
#include "mpsystem/traffic/backlog_limit.h"
#include "mpsystem/traffic/held_back.h"
#include "mpsystem/traffic/peer_queues.h"
#include "mpsystem/traffic/roll_call.h"
#include "mpsystem/transport.h"

namespace mpsystem {

// Decides which message a layer gets next: system messages before data, and within a lane each
// sender in turn, whatever carried its message and whether or not that was set aside. What stands
// in a layer's way is set aside for its owner. It never waits. A call that may set something
// aside may throw Shortage.
class Inbox {
 public:
  // How many arrivals one call may set aside, however fast they come.
  static constexpr int arrivals_per_call = 256;

  Inbox(EnginePort& port, Links& links, Pe self,
        const std::vector<std::unique_ptr<Transport>>& transports, BacklogLimit& limit,
        RollCall& roll_call);

  // If this says yes, next would find nothing for the runtime and do nothing.
  [[nodiscard]] bool quiet() const { return news_->load() == 0 && runtime().held == 0; }

  // Polls every transport. A blocked receiver gives the size of its buffer. The result is good
  // until the next call.
  const Offer* next(Layer layer, std::size_t direct_capacity) {
    Reader& reader = reader_for(layer);
    if (reader.held > 0 && news_->load() == 0) return first_aside(reader);
    const Offer* const fresh = poll(reader.turn, direct_capacity, reader.held == 0);
    if (reader.held == 0 && (fresh == nullptr || reads(layer, *fresh))) return fresh;
    return next_in_full(layer, fresh, direct_capacity);
  }

  // The layer has been told of this message, so nothing in its lane may come before it.
  void reserve(Layer layer, const Offer& offer) {
    Reader& reader = reader_for(layer);
    reader.turn[offer.lane] = offer.envelope.sender;
    if (offer.lane != Lane::data) return;
    reader.has_reserved = true;
    reader.reserved = offer;
  }
  // The data message that was reserved and not yet taken, or null.
  const Offer* reserved(Layer layer);

  // Of the messages that were set aside for a layer: how many ever were, and whether any still is.
  [[nodiscard]] std::uint64_t ever_held(Layer layer) { return reader_for(layer).ever_held; }
  [[nodiscard]] bool holds_any(Layer layer) { return reader_for(layer).held > 0; }

  // As Transport::take.
  bool take(Layer layer, const Offer& offer, std::byte* into) {
    Reader& reader = reader_for(layer);
    pass_turn(reader, offer);
    if (offer.source != nullptr) return take_fresh(offer, into);
    reader.aside[offer.lane].pop(offer.envelope.sender, into);
    limit_.remove(offer.envelope.sender, MessageQueue::footprint(offer.envelope.size));
    reader.held.add(-1);
    if (offer.envelope.opcode == opcodes::peer_event) note_told();
    return true;
  }
  // Takes a whole message, by copying only if it must.
  Chunk borrow(Layer layer, const Offer& offer);

  // Adds a message that no transport carried, and returns the place for its payload.
  [[gnu::always_inline]] std::byte* add(Lane lane, const Envelope& envelope) {
    if (is_held_back(envelope)) return hold_back(lane, envelope);
    Reader& reader = reader_for(reader_of(envelope.opcode));
    std::byte* const place =
        with_memory(self_, envelope.size, [&] { return reader.aside[lane].push(envelope); });
    note_held(reader, envelope);
    return place;
  }

  // The same for data in a chunk, which it may keep.
  void add(const Envelope& envelope, Chunk& chunk);

  // For the services, behind all that has been taken in from `sender`.
  void add_report(Pe sender, const Report& report);

  // `on_told` is called as the runtime takes each PeerEvent.
  void expect_peer_events(Pe pe_count, std::function<void(const Life&)> on_told);
  // For the runtime, behind all that has been taken in from that PE.
  void add_peer_event(const Life& life);
  // Takes in a message whose sender is being cut off.
  void salvage(const Offer& offer);

  // Comes before adding anything that a flood could repeat.
  void require_room() {
    if (limit_.is_passed()) limit_.fail();
  }

  // Sets some arrivals aside, which makes room for their senders.
  void take_in_arrivals(bool data_too);
  // Sets aside every system message from `sender`, which must be sending no more.
  void take_in_system_messages(Pe sender);

  void survey(Survey& into) const;

 private:
  // Whoever has the turn changes it, and `quiet` reads it without the turn.
  class Count {
   public:
    operator std::ptrdiff_t() const {  // NOLINT(*-explicit-*)
      return value_.load(std::memory_order_relaxed);
    }
    void add(std::ptrdiff_t more) { value_.store(*this + more, std::memory_order_relaxed); }

   private:
    std::atomic<std::ptrdiff_t> value_ = 0;
  };

  struct Reader {
    PerLane<Pe> turn;
    Count held;  // messages set aside
    std::uint64_t ever_held = 0;
    bool has_reserved = false;
    Offer reserved;
    PerLane<PeerQueues> aside;
    Offer first_aside;
  };

  Reader& reader_for(Layer layer) { return readers_[static_cast<std::size_t>(layer)]; }
  [[nodiscard]] const Reader& runtime() const { return readers_.front(); }
  [[nodiscard]] Layer reader_of(Opcode opcode) const {
    if (opcode <= max_opcode) return Layer::runtime;
    // In quit the runtime reads all, to discard it.
    const Layer owner = opcodes::owner_of(opcode);
    return port_.discarding() && owner != Layer::roll_call ? Layer::runtime : owner;
  }
  [[nodiscard]] bool reads(Layer layer, const Offer& offer) const {
    return reader_of(offer.envelope.opcode) == layer;
  }

  [[nodiscard]] bool is_held_back(const Envelope& message) const {
    return held_back_.holds_back(message.sender) && reader_of(message.opcode) == Layer::runtime;
  }
  std::byte* hold_back(Lane lane, const Envelope& envelope);
  void let_in();
  void note_told() noexcept;

  void note_held(Reader& reader, const Envelope& envelope) {
    reader.held.add(1);
    ++reader.ever_held;
    limit_.add(envelope.sender, MessageQueue::footprint(envelope.size));
  }

  static void pass_turn(Reader& reader, const Offer& taken) {
    reader.turn[taken.lane] = taken.envelope.sender + 1;
    if (taken.lane == Lane::data) reader.has_reserved = false;
  }

  const Offer* poll(PerLane<Pe> turn, std::size_t direct_capacity, bool idle = false) {
    PollRequest request{turn,
                        static_cast<std::uint32_t>(std::min(direct_capacity, max_message_size)),
                        hurried_, idle && direct_capacity > 0, port_.take_thoroughness()};
    const Offer* const best = sole_ != nullptr ? sole_->poll(request) : poll_each(request);
    hurried_ = best != nullptr;
    return best;
  }
  bool take_fresh(const Offer& offer, std::byte* into) {
    if (offer.envelope.opcode == opcodes::farewell) note_farewell(offer.envelope.sender);
    return offer.source->take(offer.lane, offer.envelope.sender, into);
  }

  void note_farewell(Pe worker);
  const Offer* poll_each(PollRequest request);
  const Offer* next_in_full(Layer layer, const Offer* fresh, std::size_t direct_capacity);
  static const Offer* first_aside(Reader& reader) {
    const Lane lane = reader.aside.system.empty() ? Lane::data : Lane::system;
    if (lane == Lane::data && reader.has_reserved && reader.reserved.source == nullptr) {
      return &reader.reserved;
    }
    const PeerQueues& queues = reader.aside[lane];
    const Pe sender = queues.peers().first_from(reader.turn[lane]);
    return &(reader.first_aside = {queues.of(sender).front(), lane, nullptr});
  }
  static Chunk take_in_place(const Offer& offer);
  void require_room_for(const Offer& offer);
  void set_aside(const Offer& offer);
  void pass_to_roll_call(const Offer& offer);

  EnginePort& port_;
  Links& links_;
  Pe self_;
  const std::vector<std::unique_ptr<Transport>>& transports_;
  BacklogLimit& limit_;
  RollCall& roll_call_;
  Transport* sole_ = nullptr;  // the transport, if there is just one
  const std::atomic<std::uint32_t>* news_;
  bool hurried_ = false;
  std::array<Reader, layer_count> readers_;
  HeldBack held_back_;
  std::function<void(const Life&)> on_told_;
  PerLane<Pe> intake_turn_;  // for take_in_arrivals
};

}  // namespace mpsystem
