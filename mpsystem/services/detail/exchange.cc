#include "mpsystem/services/detail/exchange.h"

#include <utility>

#include "mpsystem/services/detail/transfer.h"
#include "mpsystem/services/values.h"

namespace mpsystem::detail {
namespace {

// A call that must not wait returns after this many, however fast they come.
constexpr int arrivals_per_call = 64;

}  // namespace

Exchange::Exchange(Extended& backend)
    : backend_(backend),
      this_pe_(backend.this_pe()),
      departures_(this_pe_),
      collective_mailboxes_(backend.pe_count()) {}

Mailbox& Exchange::channel_mailbox(Pe from, std::string_view name) {
  auto& by_name = channel_mailboxes_[from];
  const auto found = by_name.find(name);
  return found != by_name.end() ? found->second : by_name[std::string(name)];
}

void Exchange::release_channel_mailbox(Pe from, std::string_view name) {
  auto& by_name = channel_mailboxes_[from];
  const auto found = by_name.find(name);
  found->second.claimed = false;
  if (found->second.messages.empty()) by_name.erase(found);
}

Arrival Exchange::take(Mailbox& mailbox, Buffer for_short) {
  if (!mailbox.messages.empty()) {
    moved_ = true;
    return mailbox.messages.pop();
  }
  for (int turn = 0; turn < arrivals_per_call; ++turn) {
    const std::optional<Envelope> next = backend_.probe_as(Layer::services);
    if (!next) break;
    moved_ = true;
    Envelope envelope = *next;
    if (opcodes::is_collective(envelope.opcode) &&
        &collective_mailbox(envelope.sender) == &mailbox && envelope.size <= for_short.size()) {
      return {backend_.recv_as(Layer::services, for_short), for_short.first(envelope.size), {}};
    }
    Chunk chunk = backend_.borrow_as(Layer::services, envelope);
    const Bytes payload(chunk.data(), envelope.size);
    Arrival message{envelope, payload, {&backend_, std::move(chunk), envelope.size}};
    if (envelope.opcode == opcodes::leaving) {
      note_farewell(message);
      continue;
    }
    Mailbox& owner = mailbox_for(message);
    if (&owner == &mailbox) return message;
    owner.messages.push(std::move(message));
    if (owner.wakes) backend_.wake_for_services(true);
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

void Exchange::note_farewell(const Arrival& message) {
  const Bytes payload = message.payload;
  if (payload.size() != sizeof(std::uint64_t)) throw Error(this_pe_, "a farewell is damaged");
  departures_.note_farewell(message.envelope.sender, load<std::uint64_t>(payload.data()));
}

Mailbox& Exchange::mailbox_for(const Arrival& message) {
  const auto [sender, opcode, size] = message.envelope;
  if (opcode == opcodes::batch) return batch_mailbox_;
  if (opcode == opcodes::termination) return termination_mailbox_;
  if (opcode != opcodes::transfer) return collective_mailbox(sender);
  return channel_mailbox(sender, parse_piece(this_pe_, message.payload).name);
}

}  // namespace mpsystem::detail
