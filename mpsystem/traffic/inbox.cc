#include "mpsystem/traffic/inbox.h"

#include "mpsystem/base/diagnostic.h"

namespace mpsystem {
namespace {

constinit const std::atomic<std::uint32_t> never_news = 0;
constinit const std::atomic<std::uint32_t> always_news = 1;

// Either may be null. Of two from one sender, `older` comes first.
const Offer* sooner(const Offer* older, const Offer* newer, PerLane<Pe> turn) {
  if (older == nullptr || newer == nullptr) return older == nullptr ? newer : older;
  if (older->lane != newer->lane) return older->lane == Lane::system ? older : newer;
  const auto place = [&](const Offer* offer) {
    return place_in_turn(offer->envelope.sender, turn[offer->lane]);
  };
  return place(older) <= place(newer) ? older : newer;
}

}  // namespace

Inbox::Inbox(EnginePort& port, Links& links, Pe self,
             const std::vector<std::unique_ptr<Transport>>& transports, BacklogLimit& limit,
             RollCall& roll_call)
    : port_(port),
      links_(links),
      self_(self),
      transports_(transports),
      limit_(limit),
      roll_call_(roll_call),
      news_(transports.empty() ? &never_news : &always_news) {
  if (transports.size() != 1) return;
  sole_ = transports.front().get();
  if (sole_->news() != nullptr) news_ = sole_->news();
}

const Offer* Inbox::poll_each(PollRequest request) {
  request.may_spin = false;
  const Offer* best = nullptr;
  for (const auto& transport : transports_) {
    best = sooner(best, transport->poll(request), request.turn);
  }
  return best;
}

const Offer* Inbox::next_in_full(Layer layer, const Offer* fresh, std::size_t direct_capacity) {
  Reader& reader = reader_for(layer);
  for (int count = 0;; ++count) {
    const Offer* const aside = reader.held > 0 ? first_aside(reader) : nullptr;
    const Offer* const best = sooner(aside, fresh, reader.turn);
    hurried_ = best != nullptr;
    if (best == aside || (reads(layer, *best) && !is_held_back(best->envelope))) return best;
    port_.note_progress();
    if (count == arrivals_per_call || (aside != nullptr && limit_.is_passed())) return aside;
    // Only a whole message can be set aside, so one that was offered for a buffer is polled anew.
    if (std::exchange(direct_capacity, 0) == 0) {
      require_room_for(*best);
      reader.turn[best->lane] = best->envelope.sender + 1;
      set_aside(*best);
    }
    fresh = poll(reader.turn, 0);
  }
}

const Offer* Inbox::reserved(Layer layer) {
  Reader& reader = reader_for(layer);
  if (!reader.has_reserved) return nullptr;
  Offer& offer = reader.reserved;
  if (reader.aside.data.peers().contains(offer.envelope.sender)) offer.source = nullptr;
  return &offer;
}

Chunk Inbox::take_in_place(const Offer& offer) {
  const bool possible = offer.lane == Lane::data && offer.envelope.opcode != opcodes::farewell;
  return possible ? offer.source->take_in_place(offer.envelope.sender) : Chunk();
}

Chunk Inbox::borrow(Layer layer, const Offer& offer) {
  Reader& reader = reader_for(layer);
  if (offer.source != nullptr) {
    if (Chunk chunk = take_in_place(offer)) {
      pass_turn(reader, offer);
      return chunk;
    }
  } else if (Chunk* const held = reader.aside[offer.lane].of(offer.envelope.sender).front_chunk()) {
    Chunk chunk = std::move(*held);
    take(layer, offer, nullptr);
    return chunk;
  }
  Chunk chunk = port_.allocate(offer.envelope.size);
  const bool whole = take(layer, offer, chunk.data());
  MPSYSTEM_ASSERT(whole);
  return chunk;
}

void Inbox::add(const Envelope& envelope, Chunk& chunk) {
  if (is_held_back(envelope)) {
    with_memory(self_, envelope.size, [&] { held_back_.push(envelope, chunk); });
    return limit_.add(envelope.sender, MessageQueue::footprint(envelope.size));
  }
  Reader& reader = reader_for(reader_of(envelope.opcode));
  with_memory(self_, envelope.size, [&] { reader.aside.data.push(envelope, chunk); });
  note_held(reader, envelope);
}

void Inbox::add_report(Pe sender, const Report& report) {
  copy_bytes(add(Lane::data, {sender, opcodes::report, sizeof report}),
             std::as_bytes(std::span(&report, 1)));
}

// The services cannot ask that worker, as what is sent to it may now be dropped.
void Inbox::note_farewell(Pe worker) {
  links_.note_farewell(worker);
  if (port_.discarding()) return;
  ignoring_shortage([&] { add_report(worker, {Report::Kind::left, worker}); });
}

void Inbox::set_aside(const Offer& offer) {
  port_.note_progress();
  if (reader_of(offer.envelope.opcode) == Layer::roll_call) return pass_to_roll_call(offer);
  if (Chunk chunk = take_in_place(offer)) return add(offer.envelope, chunk);
  const bool whole = take_fresh(offer, add(offer.lane, offer.envelope));
  MPSYSTEM_ASSERT(whole);
}

void Inbox::salvage(const Offer& offer) {
  if (!port_.discarding()) return set_aside(offer);
  port_.count_discarded(offer.envelope.opcode, offer.envelope.size);
  take_fresh(offer, nullptr);
}

std::byte* Inbox::hold_back(Lane lane, const Envelope& envelope) {
  std::byte* const place =
      with_memory(self_, envelope.size, [&] { return held_back_.push(lane, envelope); });
  limit_.add(envelope.sender, MessageQueue::footprint(envelope.size));
  return place;
}

void Inbox::expect_peer_events(Pe pe_count, std::function<void(const Life&)> on_told) {
  held_back_.open(pe_count);
  on_told_ = std::move(on_told);
}

void Inbox::add_peer_event(const Life& life) {
  const PeerEvent event{life.is_up ? PeerEvent::State::back : PeerEvent::State::lost,
                        life.incarnation, life.status};
  copy_bytes(hold_back(Lane::data, {life.pe, opcodes::peer_event, sizeof event}),
             std::as_bytes(std::span(&event, 1)));
  if (held_back_.note_event(life)) let_in();
}

void Inbox::let_in() {
  Reader& reader = reader_for(Layer::runtime);
  held_back_.let_in([&](Lane lane, const Envelope& message, MessageQueue& from) {
    if (Chunk* const chunk = from.front_chunk()) {
      reader.aside[lane].push(message, *chunk);
    } else {
      copy_bytes(reader.aside[lane].push(message), from.front_payload());
    }
    reader.held.add(1);
  });
}

// The event has been taken, so there is no way back.
void Inbox::note_told() noexcept try {
  on_told_(held_back_.note_told());
  let_in();
} catch (const std::exception& failure) {
  abort_job(Diagnostic(self_) << "cannot pass on the news of a peer: " << failure.what());
}

void Inbox::pass_to_roll_call(const Offer& offer) {
  const Envelope message = offer.envelope;
  RollCall::Question question;
  if (message.size != sizeof question) {
    throw Error(self_, "damaged frame from PE " + std::to_string(message.sender) + ": roll call");
  }
  take_fresh(offer, reinterpret_cast<std::byte*>(&question));
  roll_call_.hear(message.sender, question);
}

// The roll call's messages are not kept.
void Inbox::require_room_for(const Offer& offer) {
  if (reader_of(offer.envelope.opcode) != Layer::roll_call) require_room();
}

void Inbox::take_in_arrivals(bool data_too) {
  for (int count = 0; count < arrivals_per_call; ++count) {
    const Offer* const offer = poll(intake_turn_, 0);
    if (offer == nullptr || (offer->lane == Lane::data && !data_too)) return;
    require_room_for(*offer);
    intake_turn_[offer->lane] = offer->envelope.sender + 1;
    set_aside(*offer);
  }
}

void Inbox::take_in_system_messages(Pe sender) {
  // With the turn held at `sender`, another's message is offered only once it has none left.
  while (const Offer* const offer = poll({sender, sender}, 0)) {
    if (offer->lane != Lane::system || offer->envelope.sender != sender) return;
    set_aside(*offer);
  }
}

void Inbox::survey(Survey& into) const {
  for (const Reader& reader : readers_) {
    for (const Lane lane : all_lanes) {
      reader.aside[lane].for_each([&](const Envelope& message) {
        if (message.opcode != opcodes::report) into.add_unread(message.sender, message.size);
      });
    }
  }
}

}  // namespace mpsystem
