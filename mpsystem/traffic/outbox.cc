#include "mpsystem/traffic/outbox.h"

#include <algorithm>
#include <utility>

#include "mpsystem/base/causes.h"

namespace mpsystem {
namespace {

// Whether one thread has asked twice for the same lane.
auto repeats(const Want& want) {
  return [&want](const Want& old) {
    return old.layer == want.layer && old.thread == want.thread && old.to == want.to &&
           old.lane == want.lane;
  };
}

}  // namespace

Outbox::Place::Place(Outbox& outbox, const Want& want)
    : outbox_(outbox), want_(want), after_(outbox.queued_for(want.to).entered) {
  outbox.line_.push_back(this);
  outbox.clear_ = false;
}

Outbox::Place::~Place() {
  std::erase(outbox_.line_, this);
  outbox_.update_flags();
  outbox_.tell_those_behind();
}

Outbox::LongCopy::LongCopy(Outbox& outbox, Pe to) : outbox_(outbox), to_(to) {
  outbox.copying_for_.push_back(to);
}

Outbox::LongCopy::~LongCopy() {
  outbox_.copying_for_.erase(std::ranges::find(outbox_.copying_for_, to_));
  outbox_.tell_those_behind();
}

// No peer will.
void Outbox::tell_those_behind() const {
  if (!clear_ && pacing_.turn != nullptr) pacing_.event_count->notify();
}

Outbox::Outbox(EnginePort& port, Links& links, const Pacing& pacing, Pe self,
               std::vector<Transport*> routes)
    : port_(port), links_(links), pacing_(pacing), self_(self), routes_(std::move(routes)) {}

Outbox::Place* Outbox::first_in_line(Pe to, Lane lane) const {
  const auto found = std::ranges::find_if(line_, [&](const Place* place) {
    return place->want_.to == to && place->want_.lane == lane;
  });
  return found == line_.end() ? nullptr : *found;
}

bool Outbox::is_due(const Place& place) const {
  return place.want_.lane == Lane::system || queued_for(place.want_.to).left >= place.after_;
}

// Whether nothing that came earlier stands in its way.
bool Outbox::may_go(const Want& want) {
  if (want.is_long_copy && std::ranges::count(copying_for_, want.to) > 0) return false;
  Place* const first = first_in_line(want.to, want.lane);
  if (first != nullptr && first->want_.thread == want.thread) return is_due(*first);
  if (want.lane == Lane::data && queued_.peers().contains(want.to)) return false;
  if (first == nullptr) return true;
  const bool in_line = std::ranges::any_of(
      line_, [&](const Place* place) { return place->want_.thread == want.thread; });
  if (in_line || first->insists_ ||
      !route(want.to).has_room(want.to, want.lane, first->want_.size)) {
    return false;
  }
  first->passed_ = true;
  return true;
}

bool Outbox::submit(const Want& want, const Outgoing& message, WhenFull when_full) {
  if (has_queued()) advance();
  return may_go(want) && send_or_drop(message, when_full);
}

bool Outbox::send_or_drop(const Outgoing& message, WhenFull when_full) {
  const auto& [to, lane, opcode, payload, chunk] = message;
  if (links_.state(to) != Links::State::closed) {
    const bool committed = when_full == WhenFull::queue;
    if (chunk != nullptr ? route(to).send_chunk(to, opcode, *chunk, payload.size(), committed)
                         : route(to).send(to, opcode, payload, lane, may_wait(when_full))) {
      return true;
    }
    if (links_.state(to) == Links::State::open) return false;
    links_.close(to);
    has_closed_a_link_ = true;
    clear_ = false;
  }
  port_.count_discarded(opcode, payload.size());
  return true;
}

bool Outbox::has_room(const Want& want) {
  return may_go(want) && (route(want.to).has_room(want.to, want.lane, want.size) ||
                          links_.state(want.to) != Links::State::open);
}

QueueCounts Outbox::queued_for(Pe to) const {
  return to < counts_.size() ? counts_[to] : QueueCounts{};
}

void Outbox::queue(const Outgoing& message) {
  MPSYSTEM_ASSERT(message.lane == Lane::data);
  const Pe to = message.to;
  if (to >= counts_.size()) counts_.resize(to + 1);
  with_memory(self_, message.payload.size(), [&] {
    if (message.chunk == nullptr) return queued_.push(to, message.opcode, message.payload);
    queued_.push({to, message.opcode, message.payload.size()}, *message.chunk);
  });
  ++counts_[to].entered;
  update_flags();
  port_.note_unsent();
}

void Outbox::advance() {
  Pe to = 0;
  for (std::size_t untried = queued_.peers().size(); untried > 0; --untried) {
    to = queued_.peers().first_from(to + 1);
    MessageQueue& queue = queued_.of(to);
    const Place* const first = first_in_line(to, Lane::data);
    while (!queue.empty() && (first == nullptr || !is_due(*first)) &&
           send_or_drop(
               {to, Lane::data, queue.front().opcode, queue.front_payload(), queue.front_chunk()},
               WhenFull::queue)) {
      queued_.pop(to);
      ++counts_[to].left;
      queue_advanced_ = true;
      port_.note_progress();
    }
    MPSYSTEM_AUDIT(queue.empty() == (counts_[to].left == counts_[to].entered));
  }
  update_flags();
}

void Outbox::discard_queued() {
  while (!queued_.empty()) {
    const Pe to = queued_.peers().first_from(main_pe);
    const Envelope message = queued_.of(to).front();
    port_.count_discarded(message.opcode, message.size);
    queued_.pop(to);
    ++counts_[to].left;
  }
  update_flags();
}

void Outbox::dismiss_line() {
  line_.clear();
  promises_.clear();
  update_flags();
}

void Outbox::note_refusal(const Want& want) {
  std::erase_if(promises_, repeats(want));
  refusals_.push_back({want, queued_for(want.to).entered});
  clear_ = false;
}

void Outbox::forget_refusal(const Want& want) {
  std::erase_if(refusals_, repeats(want));
  update_flags();
}

bool Outbox::has_refusal_to_end(Layer layer) {
  return std::ranges::any_of(refusals_, [&](const Refusal& refused) {
    return refused.layer == layer && is_over(refused);
  });
}

bool Outbox::is_over(const Refusal& refused) {
  const bool passed_in_queue = pacing_.turn != nullptr && refused.lane == Lane::data &&
                               queued_for(refused.to).left > refused.after;
  return refused.passed || passed_in_queue || has_room(refused);
}

void Outbox::note_passing(const Want& want) {
  if (want.lane != Lane::data) return;
  for (Refusal& refused : refusals_) {
    if (refused.thread == want.thread || refused.to != want.to || refused.lane != want.lane)
      continue;
    if (!std::exchange(refused.passed, true)) pacing_.event_count->notify();
  }
}

void Outbox::make_promise(const Want& want) {
  if (pacing_.turn == nullptr || want.lane != Lane::data) return;
  std::erase_if(promises_, repeats(want));
  promises_.push_back(want);
}

bool Outbox::take_promise(const Want& want) {
  const auto found = std::ranges::find_if(promises_, repeats(want));
  if (found == promises_.end()) return false;
  const bool covers = want.size <= found->size;
  promises_.erase(found);
  return covers;
}

void Outbox::survey(Survey& into) const {
  queued_.for_each([&](const Envelope& message) { into.unsent[message.sender] += message.size; });
  for (const Want& refused : refusals_) into.refused[refused.to] = refused.size;
}

}  // namespace mpsystem
