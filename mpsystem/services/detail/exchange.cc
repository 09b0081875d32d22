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

Exchange::Exchange(Extended& backend)
    : backend_(backend),
      this_pe_(backend.this_pe()),
      pe_count_(backend.pe_count()),
      departures_(this_pe_),
      mailboxes_(this_pe_, pe_count_) {}

Arrival Exchange::take(Mailbox& mailbox, Buffer for_short) {
  if (!mailbox.messages.empty()) {
    moved_ = true;
    backend_.stop_holding(mailbox.messages[0].envelope.sender, footprint(mailbox.messages[0]));
    return mailbox.messages.pop();
  }
  for (int turn = 0; turn < arrivals_per_call; ++turn) {
    const std::optional<Envelope> next = backend_.probe_as(Layer::services);
    if (!next) break;
    moved_ = true;
    Envelope envelope = *next;
    if (opcodes::is_collective(envelope.opcode) &&
        &mailboxes_.collective(envelope.sender) == &mailbox && envelope.size <= for_short.size()) {
      return {backend_.recv_as(Layer::services, for_short), for_short.first(envelope.size), {}};
    }
    Chunk chunk = backend_.borrow_as(Layer::services, envelope);
    const Bytes payload(chunk.data(), envelope.size);
    Arrival message{envelope, payload, {&backend_, std::move(chunk), envelope.size}};
    if (envelope.opcode == opcodes::leaving) {
      note_departure(message);
      continue;
    }
    Mailbox& owner = mailboxes_.for_message(message);
    if (&owner == &mailbox) return message;
    const std::size_t bytes = footprint(owner.messages.push(std::move(message)));
    if (owner.wakes) backend_.wake_for_services(true);
    backend_.hold(envelope.sender, bytes);
  }
  return {};
}

void Exchange::wake_for(Mailbox& mailbox) {
  backend_.wake_for_services(false);
  mailbox.wakes = true;
  wake_if_more(mailbox);
}

void Exchange::wake_if_more(Mailbox& mailbox) {
  if (mailbox.wakes && (!mailbox.messages.empty() || backend_.probe_as(Layer::services))) {
    backend_.wake_for_services(true);
  }
}

void Exchange::advance() {
  Mailbox nobodys;
  take(nobodys);
}

void Exchange::look_for_notice() {
  if (const auto ending = backend_.ending()) departures_.note_ending(*ending);
}

void Exchange::wait() {
  if (!std::exchange(moved_, false) && backend_.wait_as(Layer::services, forever) != Event::woken) {
    return;
  }
  look_for_notice();
}

// The backend tells only the main PE that a worker has quit, and any PE may be waiting for it.
void Exchange::leave() {
  if (backend_.ending()) return;
  const std::uint64_t finished = collectives_.finished;
  for (Pe to = 1; to <= pe_count(); ++to) {
    if (to == this_pe_) continue;
    send(WhenFull::queue, to, opcodes::leaving, std::as_bytes(elements_of(finished)));
  }
}

void Exchange::note_departure(const Arrival& message) {
  const Bytes payload = message.payload;
  if (payload.size() != sizeof(std::uint64_t))
    throw Error(this_pe_, "a notice of departure is damaged");
  departures_.note_departure(message.envelope.sender, load<std::uint64_t>(payload.data()));
}

}  // namespace mpsystem::detail
