#include "mpsystem/core/outbox.h"

#include <algorithm>
#include <utility>

#include "mpsystem/base/causes.h"

namespace mpsystem {

Outbox::Outbox(Context& context, Pe self, std::vector<Route*> routes)
    : context_(context), self_(self), routes_(std::move(routes)) {}

bool Outbox::would_drop(Pe to) const {
  return to != self_ && (context_.ending || context_.farewells.contains(to));
}

bool Outbox::submit(const Outgoing& message, WhenFull when_full) {
  if (has_queued()) advance();
  return !behind_queue(message.to, message.lane) && send_or_drop(message, when_full);
}

bool Outbox::send_or_drop(const Outgoing& message, WhenFull when_full) {
  const auto& [to, lane, opcode, payload, chunk] = message;
  // Once one is dropped, all are: the receiver may still be reading, and must not see a gap.
  if (!(dropping_ && would_drop(to))) {
    Route& route = *routes_[to];
    if (chunk != nullptr ? route.send_chunk(to, opcode, *chunk, payload.size(), when_full)
                         : route.send(to, opcode, payload, lane, when_full)) {
      return true;
    }
    if (!would_drop(to)) return false;
  }
  dropping_ = true;
  clear_ = false;
  context_.count_discarded(opcode, payload.size());
  return true;
}

bool Outbox::has_room(Pe to, Lane lane, std::size_t size) {
  return !behind_queue(to, lane) && (routes_[to]->has_room(to, lane, size) || would_drop(to));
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
  context_.handover.note_work();
}

void Outbox::advance() {
  Pe to = 0;
  for (std::size_t untried = queued_.peers().size(); untried > 0; --untried) {
    to = queued_.peers().first_from(to + 1);
    MessageQueue& queue = queued_.of(to);
    while (!queue.empty() && send_or_drop({to, Lane::data, queue.front().opcode,
                                           queue.front_payload(), queue.front_chunk()},
                                          WhenFull::queue)) {
      queued_.pop(to);
      ++counts_[to].left;
      queue_advanced_ = context_.pacing.progressed = true;
    }
    MPSYSTEM_AUDIT(queue.empty() == (counts_[to].left == counts_[to].entered));
  }
  update_flags();
}

void Outbox::discard_queued() {
  while (!queued_.empty()) {
    const Pe to = queued_.peers().first_from(main_pe);
    const Envelope message = queued_.of(to).front();
    context_.count_discarded(message.opcode, message.size);
    queued_.pop(to);
    ++counts_[to].left;
  }
  update_flags();
}

void Outbox::note_refusal(Layer layer, Pe to, Lane lane, std::size_t size) {
  refusals_.push_back({layer, to, lane, size});
  clear_ = false;
}

void Outbox::forget_refusal(Layer layer, Pe to, Lane lane) {
  std::erase_if(refusals_, [&](const Refusal& old) {
    return old.layer == layer && old.to == to && old.lane == lane;
  });
  update_flags();
}

bool Outbox::found_room(Layer layer) {
  if (layer != Layer::runtime && std::exchange(queue_advanced_, false)) return true;
  if (refusals_.empty()) return false;
  const auto found =
      std::erase_if(refusals_, [&](const Refusal& refusal) { return is_over(refusal, layer); });
  update_flags();
  return found > 0;
}

bool Outbox::has_room_to_report(Layer layer) {
  return std::ranges::any_of(refusals_,
                             [&](const Refusal& refusal) { return is_over(refusal, layer); });
}

void Outbox::survey(Backlog& into) const {
  queued_.for_each([&](const Envelope& message) { into.unsent[message.sender] += message.size; });
  for (const Refusal& refusal : refusals_) into.refused[refusal.to] = refusal.size;
}

}  // namespace mpsystem
