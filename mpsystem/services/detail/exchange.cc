#include "mpsystem/services/detail/exchange.h"

#include <utility>

#include "mpsystem/services/values.h"

namespace mpsystem::detail {
namespace {

// A call that must not wait returns after this many, however fast they come.
constexpr int arrivals_per_call = 64;

// A mailbox may have twice the room that it uses.
std::size_t footprint(Arrival& message) {
  return 2 * sizeof message + message.lease.chunk().capacity();
}

}  // namespace

Exchange::Exchange(Engine& engine)
    : engine_(engine),
      this_pe_(engine.this_pe()),
      pe_count_(engine.pe_count()),
      departures_(this_pe_),
      mailboxes_(this_pe_, pe_count_) {}

Arrival Exchange::take(Mailbox& mailbox, Buffer for_short) {
  if (!mailbox.messages.empty()) {
    moved_ = true;
    engine_.stop_holding(mailbox.messages[0].envelope.sender, footprint(mailbox.messages[0]));
    return mailbox.messages.pop();
  }
  for (int turn = 0; turn < arrivals_per_call; ++turn) {
    const std::optional<Envelope> next = engine_.probe_as(Layer::services);
    if (!next) break;
    moved_ = true;
    Envelope envelope = *next;
    if (opcodes::is_collective(envelope.opcode) &&
        &mailboxes_.collective(envelope.sender) == &mailbox && envelope.size <= for_short.size()) {
      return {engine_.recv_as(Layer::services, for_short), for_short.first(envelope.size), {}};
    }
    Chunk chunk = engine_.borrow_as(Layer::services, envelope);
    const Bytes payload(chunk.data(), envelope.size);
    Arrival message{envelope, payload, {engine_, std::move(chunk), envelope.size}};
    if (envelope.opcode == opcodes::leaving) {
      note_departure(message);
      continue;
    }
    Mailbox& owner = mailboxes_.for_message(message);
    if (&owner == &mailbox) return message;
    const std::size_t bytes = footprint(owner.messages.push(std::move(message)));
    if (owner.wakes) note_work(true);
    engine_.hold(envelope.sender, bytes);
  }
  return {};
}

void Exchange::wake_for(Mailbox& mailbox) {
  engine_.wake_for_services();
  mailbox.wakes = true;
  wake_if_more(mailbox);
}

void Exchange::wake_if_more(Mailbox& mailbox) {
  if (!mailbox.wakes) return;
  if (!mailbox.messages.empty() || engine_.probe_as(Layer::services)) return note_work(true);
  if (!mailboxes_.any_wakes()) note_work(false);
}

void Exchange::advance() {
  Mailbox nobodys;
  take(nobodys);
}

void Exchange::look_for_notice() {
  if (const auto ending = engine_.ending()) departures_.note_ending(*ending);
}

void Exchange::wait() {
  if (!std::exchange(moved_, false) && engine_.wait_as(Layer::services, forever) != Event::woken) {
    return;
  }
  look_for_notice();
}

void Exchange::note_work(bool any) {
  if (std::exchange(has_work_, any) || any) engine_.note_service_work(any);
}

void Exchange::note_departure(const Arrival& message) {
  const Bytes payload = message.payload;
  if (payload.size() != sizeof(std::uint64_t))
    throw Error(this_pe_, "a notice of departure is damaged");
  departures_.note_departure(message.envelope.sender, load<std::uint64_t>(payload.data()));
}

}  // namespace mpsystem::detail
