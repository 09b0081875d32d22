// Traffic's recv and borrow, and the notices that cues give rise to.
#include "mpsystem/error.h"
#include "mpsystem/traffic/traffic.h"

namespace mpsystem {

const Offer* Traffic::look_after_cues(Layer layer, std::size_t direct_capacity) {
  const Offer* offer = nullptr;
  while (!port_.cues().empty() || has_news()) {
    handle_cues();
    if (has_news()) take_in_news();
    offer = inbox_.next(layer, direct_capacity);
  }
  return offer;
}

// Once the job is ending, nothing that the runtime waits for need ever come.
const Offer* Traffic::look_or_repeat_notice(Layer layer, std::size_t direct_capacity) {
  const Offer* const offer = look(layer, direct_capacity);
  if (offer != nullptr || layer != Layer::runtime || !links_.ending()) return offer;
  post_notice(*links_.ending());
  return look(layer, 0);
}

const Offer* Traffic::await(Layer layer, std::size_t direct_capacity) {
  for (Waiter waiter(pacing_, {"recv"});; waiter.pause()) {
    if (const Offer* const offer = look_or_repeat_notice(layer, direct_capacity)) return offer;
  }
}

const Offer* Traffic::await_fit(Layer layer, const Offer* offer, Buffer into,
                                std::size_t direct_capacity) {
  if (offer == nullptr) offer = await(layer, direct_capacity);
  if (offer->envelope.size <= into.size()) return offer;
  // A caller that sized its buffer by probe must not be let down by a later system message.
  const Offer* const probed = inbox_.reserved(layer);
  if (probed != nullptr && probed->envelope.size <= into.size()) return probed;
  inbox_.reserve(layer, *offer);  // the error describes it as probe would
  throw BufferTooSmall(info_.this_pe, as_delivered(offer->envelope), into.size());
}

// The message has been received, even if quit begins meanwhile.
void Traffic::take_through_copy(Layer layer, const Offer& offer, Buffer into) {
  const Chunk chunk = inbox_.borrow(layer, offer);
  pacing_.turn->give_up_for(nullptr, [&] { copy_bytes(into.data(), {chunk.data(), into.size()}); });
}

Chunk Traffic::borrow(Layer layer, Envelope& message) {
  const Offer* const offer = await(layer, 0);
  message = as_delivered(offer->envelope);
  return inbox_.borrow(layer, *offer);
}

bool Traffic::fetch(Pe owner, const Exposure& bytes, std::byte* into) {
  bool fetched = false;
  const auto copy = [&, &route = outbox_.route(owner)] {
    fetched = route.fetch(owner, bytes, into);
  };
  pacing_.turn != nullptr ? pacing_.turn->give_up_for(nullptr, copy) : copy();
  return fetched;
}

void Traffic::take_in_arrivals(bool data_too) {
  advance_queues();
  inbox_.take_in_arrivals(data_too);
  handle_cues();
  if (has_news()) take_in_news();
}

void Traffic::handle_cues() {
  while (!port_.cues().empty()) {
    const Cue cue = port_.cues().pop();
    port_.note_progress();
    if (!handshake_.on_cue(cue)) continue;
    const Ending ending{cue.peer, cue.error};
    links_.note_ending(ending);
    // A notice follows the system messages that its sender sent before it.
    inbox_.take_in_system_messages(cue.peer);
    post_notice(ending);
  }
}

void Traffic::post_notice(const Ending& ending) {
  const Notice notice{info_.notice_opcode, ending.error};
  copy_bytes(inbox_.add(Lane::system, {ending.sender, info_.notice_opcode, sizeof notice}),
             std::as_bytes(std::span(&notice, 1)));
}

bool Traffic::discard_arrivals() {
  MPSYSTEM_AUDIT(port_.discarding());
  for (int count = 0; count < Inbox::arrivals_per_call; ++count) {
    const Offer* const offer = look(Layer::runtime, 0);
    if (offer == nullptr) return true;
    const Envelope& message = offer->envelope;
    if (message.opcode != info_.notice_opcode) port_.count_discarded(message.opcode, message.size);
    inbox_.take(Layer::runtime, *offer, nullptr);
    port_.note_progress();
  }
  return false;
}

}  // namespace mpsystem
