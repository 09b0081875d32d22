#include "mpsystem/services/detail/exchange.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "mpsystem/services/detail/opcodes.h"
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

Exchange::Exchange(MPSystem& backend)
    : backend_(backend),
      this_pe_(backend.this_pe()),
      notice_opcode_(backend.info().notice_opcode),
      departures_(this_pe_),
      outbox_(backend),
      collective_mailboxes_(backend.pe_count()) {
  system_opcodes_.set(notice_opcode_);
  for (const Opcode opcode : backend.info().system_opcodes) system_opcodes_.set(opcode);
}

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
  report_room();
  advance_outbox();
  if (!mailbox.messages.empty()) {
    moved_ = true;
    return pop_into(mailbox.messages, into);
  }
  for (int turn = 0; turn < arrivals_per_call && !departures_.job_ending(); ++turn) {
    const auto next = probe_backend();
    if (!next) break;
    if (const auto message = take_in(*next, into, &mailbox)) return message;
  }
  return std::nullopt;
}

void Exchange::advance() {
  Mailbox nobodys;
  take(nobodys, {});
}

void Exchange::look_for_notice() {
  report_room();
  while (!departures_.job_ending()) {
    const auto next = probe_backend();
    if (!next || !system_opcodes_[next->opcode]) return;
    take_in(*next);
  }
}

void Exchange::wait() {
  if (!std::exchange(moved_, false)) wait_on_backend(forever);
}

bool Exchange::try_send(Pe to, Opcode opcode, Bytes payload) {
  const bool accepted = backend_.try_send(to, opcode, payload);
  refused_ = refused_ || !accepted;
  return accepted;
}

// While data is set aside, the backend is read only for what overtakes it, so that flow control
// holds the rest back.
std::optional<Envelope> Exchange::probe() {
  advance_outbox();
  for (int turn = 0; turn < arrivals_per_call && urgent_.empty(); ++turn) {
    const auto next = probe_backend();
    if (!next) break;
    if (ordinary_.empty() && !opcodes::is_service(next->opcode)) {
      offer_ = Offer::backend;
      return next;
    }
    if (!ordinary_.empty() && !system_opcodes_[next->opcode]) break;
    take_in(*next);
  }
  if (urgent_.empty() && ordinary_.empty()) return std::nullopt;
  offer_ = urgent_.empty() ? Offer::ordinary : Offer::urgent;
  return urgent_.empty() ? ordinary_.front() : urgent_.front();
}

Envelope Exchange::recv(Buffer into) {
  const bool data_offered = offer_ == Offer::ordinary;
  if (offer_ != Offer::backend) {
    while (!probe()) {
      if (departures_.job_ending()) {
        repeat_notice();
      } else {
        wait();
      }
    }
  }
  const Offer offer = std::exchange(offer_, Offer::none);
  if (offer == Offer::backend) {
    const Envelope message = backend_.recv(into);
    note_runtime_message(message, into.first(message.size));
    return message;
  }
  // A caller that sized its buffer by probe must not be let down by a later system message.
  const bool urgent =
      offer == Offer::urgent && (!data_offered || urgent_.front().size <= into.size());
  MessageQueue& queue = urgent ? urgent_ : ordinary_;
  if (queue.front().size > into.size()) throw BufferTooSmall(this_pe_, queue.front(), into.size());
  return pop_into(queue, into);
}

Event Exchange::wait(Duration limit) {
  using Clock = std::chrono::steady_clock;
  const auto begun = Clock::now();
  wait_on_backend(Duration::zero());  // collects a wake or room even if a message is waiting
  for (bool expired = limit <= Duration::zero();;) {
    const bool arrived = probe().has_value();
    // The events that are reported once come first, or a flood would hide them.
    if (std::exchange(woken_, false)) return Event::woken;
    if (std::exchange(room_, false)) return Event::room;
    if (arrived) return Event::message;
    if (expired) return Event::timeout;
    const Duration waited = Clock::now() - begun;
    const Duration left = limit == forever ? forever : std::max(limit, waited) - waited;
    expired = wait_on_backend(left) == Event::timeout || left == Duration::zero();
  }
}

void Exchange::flush() {
  while (!outbox_.empty() && !departures_.job_ending()) {
    advance();
    if (!outbox_.empty() && !departures_.job_ending()) wait();
  }
  backend_.flush();
}

// The backend tells only the main PE that a worker has quit, and any PE may be waiting for it.
void Exchange::say_farewell() {
  look_for_notice();
  if (departures_.job_ending()) return;
  for (Pe to = 1; to <= pe_count(); ++to) {
    if (to == this_pe_) continue;
    outbox_.post(to, opcodes::farewell, std::as_bytes(elements_of(collectives_.finished)));
  }
  flush();
}

void Exchange::advance_outbox() {
  if (outbox_.empty() || !outbox_.advance()) return;
  moved_ = true;
  report_room();
}

// The backend cannot tell a service's sends from the runtime's, so once a service has run it may
// never report room for what the runtime was refused. Reporting it early does no harm.
void Exchange::report_room() {
  if (std::exchange(refused_, false)) room_ = true;
}

void Exchange::repeat_notice() {
  const auto& [sender, notice] = departures_.ending_notice();
  urgent_.push(sender, notice_opcode_, std::as_bytes(elements_of(notice)));
}

std::optional<Envelope> Exchange::probe_backend() {
  offer_ = Offer::none;
  return backend_.probe();
}

std::optional<Envelope> Exchange::take_in(const Envelope& next, Buffer into,
                                          const Mailbox* wanted) {
  const Buffer space = next.size <= into.size() ? into : arrival_scratch_.get(next.size);
  const Envelope message = backend_.recv(space);  // not `next` if a system message overtook it
  const Bytes payload = space.first(message.size);
  moved_ = true;
  if (!opcodes::is_service(message.opcode)) {
    (note_runtime_message(message, payload) ? urgent_ : ordinary_)
        .push(message.sender, message.opcode, payload);
    arrival_scratch_.trim();
  } else if (message.opcode == opcodes::farewell) {
    if (payload.size() != sizeof(std::uint64_t)) throw Error(this_pe_, "a farewell is damaged");
    departures_.note_farewell(message.sender, load<std::uint64_t>(payload.data()));
  } else {
    Mailbox& mailbox = mailbox_for(message, payload);
    if (&mailbox == wanted) return message;
    mailbox.messages.push(message.sender, message.opcode, payload);
  }
  return std::nullopt;
}

Mailbox& Exchange::mailbox_for(const Envelope& message, Bytes payload) {
  if (message.opcode == opcodes::batch) return batch_mailbox_;
  if (message.opcode != opcodes::transfer) return collective_mailbox(message.sender);
  return channel_mailbox(message.sender, parse_piece(this_pe_, payload).name);
}

bool Exchange::note_runtime_message(const Envelope& message, Bytes payload) {
  if (message.opcode == notice_opcode_ && payload.size() == sizeof(Notice)) {
    // A worker that quits gently stays behind its own data.
    return departures_.note_notice(message.sender, load<Notice>(payload.data()));
  }
  return system_opcodes_[message.opcode];
}

Event Exchange::wait_on_backend(Duration limit) {
  offer_ = Offer::none;
  const Event event = backend_.wait(limit);
  if (event == Event::woken) woken_ = true;
  if (event == Event::room) report_room();
  return event;
}

}  // namespace mpsystem::detail
