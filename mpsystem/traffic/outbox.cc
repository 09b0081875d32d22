#include "mpsystem/traffic/outbox.h"

#include <algorithm>
#include <utility>

#include "mpsystem/base/causes.h"

namespace mpsystem {
namespace {

// Whether one thread has asked twice for the same lane.
auto repeats(const Want& want) {
  return [&want](const Want& old) {
    return old.layer == want.layer && old.thread == want.thread && old.lane == want.lane;
  };
}

}  // namespace

Outbox::Place::Place(Outbox& outbox, const Want& want)
    : outbox_(outbox), want_(want), after_(outbox.queued_for(want.to).entered) {
  outbox.peer(want.to).line.push_back(this);
  outbox.routes_[want.to].is_clear = false;
}

Outbox::Place::~Place() {
  Peer& peer = outbox_.peer(want_.to);
  std::erase(peer.line, this);
  outbox_.update_route(peer);
  outbox_.tell_those_behind(want_.to);
}

Outbox::LongCopy::LongCopy(Outbox& outbox, Pe to) : outbox_(outbox), to_(to) {
  ++outbox.peer(to).long_copies;
}

Outbox::LongCopy::~LongCopy() {
  --outbox_.peer(to_).long_copies;
  outbox_.tell_those_behind(to_);
}

// No peer will.
void Outbox::tell_those_behind(Pe to) const {
  if (!is_clear(to) && pacing_.turn != nullptr) pacing_.event_count->notify();
}

Outbox::Outbox(EnginePort& port, Links& links, const Pacing& pacing, Pe self,
               const std::vector<Transport*>& routes, std::function<void(Pe)> on_moved)
    : port_(port),
      links_(links),
      pacing_(pacing),
      self_(self),
      peers_(routes.size()),
      on_moved_(std::move(on_moved)) {
  routes_.reserve(routes.size());
  for (Transport* const transport : routes) routes_.push_back({transport});
}

Outbox::Peer& Outbox::peer(Pe pe) {
  if (!peers_[pe]) peers_[pe] = std::make_unique<Peer>(Peer{pe});
  return *peers_[pe];
}

Outbox::Place* Outbox::first_in_line(const Peer& peer, Lane lane) {
  const auto found = std::ranges::find_if(
      peer.line, [&](const Place* place) { return place->want_.lane == lane; });
  return found == peer.line.end() ? nullptr : *found;
}

bool Outbox::is_due(const Place& place) const {
  return place.want_.lane == Lane::system || queued_for(place.want_.to).left >= place.after_;
}

// Whether nothing that came earlier stands in its way.
bool Outbox::may_go(const Want& want) {
  const Peer* const peer = peers_[want.to].get();
  if (peer == nullptr) return true;
  if (want.is_long_copy && peer->long_copies > 0) return false;
  Place* const first = first_in_line(*peer, want.lane);
  if (first != nullptr && first->want_.thread == want.thread) return is_due(*first);
  if (want.lane == Lane::data && queued_.peers().contains(want.to)) return false;
  if (first == nullptr) return true;
  const bool in_line = std::ranges::any_of(
      peer->line, [&](const Place* place) { return place->want_.thread == want.thread; });
  if (in_line || first->insists_ ||
      !route(want.to).has_room(want.to, want.lane, first->want_.size)) {
    return false;
  }
  first->passed_ = true;
  return true;
}

bool Outbox::submit(const Want& want, const Outgoing& message, WhenFull when_full) {
  if (is_stale(want)) return true;
  if (has_queued()) {
    advance(false);
    if (queued_.peers().contains(want.to)) advance_queue(peer(want.to));
  }
  return may_go(want) && send_or_drop(message, when_full);
}

bool Outbox::send_or_drop(const Outgoing& message, WhenFull when_full) {
  const auto& [to, lane, opcode, payload, chunk] = message;
  if (links_.carries(to)) {
    const bool committed = when_full == WhenFull::queue;
    if (chunk != nullptr ? route(to).send_chunk(to, opcode, *chunk, payload.size(), committed)
                         : route(to).send(to, opcode, payload, lane, may_wait(when_full))) {
      return true;
    }
    if (links_.state(to) == Links::State::open) return false;
    links_.close(to);
    routes_[to].is_clear = false;
  }
  port_.count_discarded(opcode, payload.size());
  return true;
}

bool Outbox::has_room(const Want& want) {
  if (is_stale(want)) return true;
  return may_go(want) && (links_.state(want.to) != Links::State::open ||
                          route(want.to).has_room(want.to, want.lane, want.size));
}

QueueCounts Outbox::queued_for(Pe to) const {
  return peers_[to] ? peers_[to]->counts : QueueCounts{};
}

bool Outbox::has_left(Pe to, std::uint64_t entered) {
  if (queued_for(to).left >= entered) return true;
  peer(to).is_awaited = true;
  return false;
}

void Outbox::queue(const Outgoing& message) {
  MPSYSTEM_ASSERT(message.lane == Lane::data);
  const Pe to = message.to;
  with_memory(self_, message.payload.size(), [&] {
    if (Peer& receiver = peer(to); !receiver.is_queueing) {
      queueing_.add(&receiver);
      receiver.is_queueing = true;
    }
    if (message.chunk == nullptr) return queued_.push(to, message.opcode, message.payload);
    queued_.push({to, message.opcode, message.payload.size()}, *message.chunk);
  });
  ++peer(to).counts.entered;
  update_has_queued();
  port_.note_unsent();
}

void Outbox::advance(bool all) {
  queueing_.visit(all, [this](Peer* peer) {
    if (queued_.peers().contains(peer->pe)) advance_queue(*peer);
    return peer->is_queueing = queued_.peers().contains(peer->pe);
  });
}

void Outbox::advance_queue(Peer& peer) {
  MessageQueue& queue = queued_.of(peer.pe);
  const Place* const first = first_in_line(peer, Lane::data);
  while (!queue.empty() && (first == nullptr || !is_due(*first)) &&
         send_or_drop({peer.pe, Lane::data, queue.front().opcode, queue.front_payload(),
                       queue.front_chunk()},
                      WhenFull::queue)) {
    queued_.pop(peer.pe);
    ++peer.counts.left;
    queue_advanced_ = true;
    update_has_queued();
    port_.note_progress();
    if (std::exchange(peer.is_awaited, false)) on_moved_(peer.pe);
  }
  MPSYSTEM_AUDIT(queue.empty() == (peer.counts.left == peer.counts.entered));
}

void Outbox::discard_queue(Pe to) {
  for (; queued_.peers().contains(to); ++peer(to).counts.left) {
    const Envelope message = queued_.of(to).front();
    port_.count_discarded(message.opcode, message.size);
    queued_.pop(to);
  }
  update_has_queued();
}

void Outbox::discard_queued() {
  while (!queued_.empty()) discard_queue(queued_.peers().first_from(main_pe));
}

void Outbox::note_change(Pe pe) {
  discard_queue(pe);
  queue_advanced_ = true;
  update_route(peer(pe));
}

void Outbox::dismiss_line() {
  for (const auto& peer : peers_) {
    if (!peer) continue;
    peer->line.clear();
    peer->promises.clear();
    update_route(*peer);
  }
}

void Outbox::note_refusal(const Want& want) {
  Peer& refuser = peer(want.to);
  if (!refuser.is_refusing) refusing_.add(&refuser);
  refuser.is_refusing = true;
  std::erase_if(refuser.promises, repeats(want));
  refuser.refusals.push_back({want, refuser.counts.entered});
  update_route(refuser);
}

void Outbox::forget_refusal(const Want& want) {
  if (!peers_[want.to]) return;
  std::erase_if(peers_[want.to]->refusals, repeats(want));
  update_route(*peers_[want.to]);
}

bool Outbox::has_refusal_to_end(Layer layer) {
  return std::ranges::any_of(refusing_, [&](const Peer* peer) {
    return std::ranges::any_of(peer->refusals, [&](const Refusal& refused) {
      return refused.layer == layer && is_over(refused);
    });
  });
}

bool Outbox::is_over(const Refusal& refused) {
  const bool passed_in_queue = pacing_.turn != nullptr && refused.lane == Lane::data &&
                               queued_for(refused.to).left > refused.after;
  return refused.passed || passed_in_queue || has_room(refused);
}

void Outbox::note_passing(const Want& want) {
  if (want.lane != Lane::data || !peers_[want.to]) return;
  for (Refusal& refused : peers_[want.to]->refusals) {
    if (refused.thread == want.thread || refused.lane != want.lane) continue;
    if (!std::exchange(refused.passed, true)) pacing_.event_count->notify();
  }
}

void Outbox::make_promise(const Want& want) {
  if (pacing_.turn == nullptr || want.lane != Lane::data) return;
  std::erase_if(peer(want.to).promises, repeats(want));
  peer(want.to).promises.push_back(want);
}

bool Outbox::take_promise(const Want& want) {
  if (!peers_[want.to]) return false;
  std::vector<Want>& promises = peers_[want.to]->promises;
  const auto found = std::ranges::find_if(promises, repeats(want));
  if (found == promises.end()) return false;
  const bool covers = want.size <= found->size;
  promises.erase(found);
  return covers;
}

void Outbox::survey(Survey& into) const {
  queued_.for_each([&](const Envelope& message) { into.unsent[message.sender] += message.size; });
  for (const Peer* const peer : refusing_) {
    for (const Want& refused : peer->refusals) into.refused[refused.to] = refused.size;
  }
}

}  // namespace mpsystem
