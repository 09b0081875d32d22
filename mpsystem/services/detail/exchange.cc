#include "mpsystem/services/detail/exchange.h"

#include <utility>

#include "mpsystem/services/detail/transfer.h"
#include "mpsystem/services/values.h"

namespace mpsystem::detail {
namespace {

// A call that must not wait returns after this many, however fast they come.
constexpr int arrivals_per_call = 64;

Envelope pop_into(MessageQueue& queue, Buffer into) {
  const Envelope message = queue.front();
  queue.pop(message.size <= into.size() ? into.data() : nullptr);
  return message;
}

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

std::optional<Envelope> Exchange::take(Mailbox& mailbox, Buffer into) {
  if (!mailbox.messages.empty()) {
    moved_ = true;
    return pop_into(mailbox.messages, into);
  }
  for (int turn = 0; turn < arrivals_per_call; ++turn) {
    const auto next = backend_.probe_as(Layer::services);
    if (!next) break;
    if (take_in(*next, into, mailbox)) return next;
  }
  return std::nullopt;
}

void Exchange::advance() {
  Mailbox nobodys;
  take(nobodys, {});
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
  look_for_notice();
  if (departures_.job_ending()) return;
  for (Pe to = 1; to <= pe_count(); ++to) {
    if (to == this_pe_) continue;
    send(WhenFull::queue, to, opcodes::leaving, std::as_bytes(elements_of(collectives_.finished)));
  }
}

bool Exchange::take_in(const Envelope& message, Buffer into, const Mailbox& wanted) {
  const Buffer payload =
      message.size <= into.size() ? into.first(message.size) : arrival_scratch_.get(message.size);
  const Envelope received = backend_.recv_as(Layer::services, payload);
  MPSYSTEM_AUDIT(received.sender == message.sender && received.size == message.size);
  moved_ = true;
  if (message.opcode == opcodes::leaving) {
    if (payload.size() != sizeof(std::uint64_t)) throw Error(this_pe_, "a farewell is damaged");
    departures_.note_farewell(message.sender, load<std::uint64_t>(payload.data()));
    return false;
  }
  Mailbox& mailbox = mailbox_for(message, payload);
  if (&mailbox != &wanted) mailbox.messages.push(message.sender, message.opcode, payload);
  return &mailbox == &wanted;
}

Mailbox& Exchange::mailbox_for(const Envelope& message, Bytes payload) {
  if (message.opcode == opcodes::batch) return batch_mailbox_;
  if (message.opcode != opcodes::transfer) return collective_mailbox(message.sender);
  return channel_mailbox(message.sender, parse_piece(this_pe_, payload).name);
}

}  // namespace mpsystem::detail
