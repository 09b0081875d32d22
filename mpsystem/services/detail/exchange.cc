#include "mpsystem/services/detail/exchange.h"

#include <algorithm>
#include <utility>

namespace mpsystem::detail {
namespace {

// Over MPI, up to this size, a message that is copied saves the round trip that a loan takes.
constexpr std::size_t longest_staged_for_network = std::size_t{96} << 10U;

// A mailbox may have twice the room that it uses.
std::size_t footprint(Arrival& message) {
  return 2 * sizeof message + message.lease.chunk().capacity();
}

}  // namespace

void refuse_moved_group() { throw Error(0, "a Group was used after it had been moved from"); }

Exchange::Exchange(Engine& engine)
    : engine_(engine),
      job_(engine.info()),
      this_pe_(job_.this_pe),
      departures_(this_pe_),
      mailboxes_(this_pe_, departures_),
      staged_(longest_staged) {}

Exchange& Exchange::make_for(Dispatcher* job) {
  if (job == nullptr) refuse_moved_group();
  Engine& engine = *job->engine_;
  if (!engine.is_running()) {
    throw Error(engine.pe_if_started(), "services work only between sync and quit");
  }
  return *(job->exchange_ = std::make_unique<Exchange>(engine));
}

void Exchange::hold(Pe sender, std::size_t bytes) {
  engine_.with_traffic(
      [&](Traffic& traffic) { traffic.backlog_limit().add_or_fail(sender, bytes); });
}

void Exchange::stop_holding(Pe sender, std::size_t bytes) {
  engine_.with_traffic([&](Traffic& traffic) { traffic.backlog_limit().remove(sender, bytes); });
}

bool Exchange::stages(Pe to, std::size_t size) {
  if (shares_memory_with(to) || size > longest_staged_for_network) return false;
  if (staged_.size() < size) staged_.resize(size);
  return true;
}

void Exchange::require_members(const GroupRecord& group, std::string_view waiter) const {
  if (const Pe lost = lost_member_of(group)) throw interruption(this_pe_, waiter, is_lost(lost));
}

void Exchange::watch(Pe peer) {
  with_roll_call([peer](RollCall& roll) { roll.watch(peer); });
}

Arrival Exchange::take(Mailbox& mailbox, Buffer for_short) {
  if (!mailbox.messages.empty()) {
    moved_ = true;
    stop_holding(mailbox.messages[0].envelope.sender, footprint(mailbox.messages[0]));
    return mailbox.messages.pop();
  }
  for (int turn = 0; turn < arrivals_per_call; ++turn) {
    Envelope envelope;
    const bool is_taken = engine_.probe_or_take(for_short, envelope);
    if (envelope.sender == 0) break;
    moved_ = true;
    if (is_taken) return {envelope, for_short.first(envelope.size), {}};
    Chunk chunk = engine_.borrow_as(Layer::services, envelope);
    const Bytes payload(chunk.data(), envelope.size);
    Arrival message{envelope, payload, {engine_, std::move(chunk), envelope.size}};
    if (envelope.opcode == opcodes::report && note_departure(message)) continue;
    Mailbox& owner = mailboxes_.for_message(message);
    if (&owner == &mailbox) return message;
    const std::size_t bytes = footprint(owner.messages.push(std::move(message)));
    if (owner.wakes) note_work(true);
    hold(envelope.sender, bytes);
  }
  return {};
}

void Exchange::wake_for(Mailbox& mailbox) {
  engine_.with_traffic([](Traffic& traffic) { traffic.wake_for_services(); });
  if (!mailbox.wakes) waking_.push_back(&mailbox);
  mailbox.wakes = true;
  wake_if_more(mailbox);
}

void Exchange::stop_waking_for(Mailbox& mailbox) {
  std::erase(waking_, &mailbox);
  mailbox.wakes = mailbox.is_stirred = false;
}

void Exchange::stir(Mailbox& mailbox) {
  if (!mailbox.wakes) return;
  mailbox.is_stirred = true;
  note_work(true);
}

void Exchange::wake_if_more(Mailbox& mailbox) {
  if (!mailbox.wakes) return;
  if (!mailbox.messages.empty() || engine_.probe_as(Layer::services)) return note_work(true);
  const auto has_work = [](const Mailbox* each) {
    return each->is_stirred || !each->messages.empty();
  };
  if (std::ranges::none_of(waking_, has_work)) note_work(false);
}

void Exchange::advance() {
  Mailbox nobodys;
  take(nobodys);
}

void Exchange::look_for_notice() {
  engine_.with_traffic([this](Traffic& traffic) { note_ending(traffic.ending()); });
}

void Exchange::wait() {
  if (collectives) collectives->advance();
  sleep();
}

void Exchange::sleep() {
  if (!std::exchange(moved_, false) && engine_.wait_as(Layer::services, forever) != Event::woken) {
    return;
  }
  look_for_notice();
}

void Exchange::note_work(bool any) {
  if (!std::exchange(has_work_, any) && !any) return;
  engine_.with_traffic([any](Traffic& traffic) { traffic.note_service_work(any); });
}

// Returns whether the report was of one.
bool Exchange::note_departure(const Arrival& message) {
  using enum Report::Kind;
  const auto report = message.read_end<Report>(this_pe_);
  if (report.kind == left) {
    departures_.note_departure(report.pe);
  } else if (report.kind == lost || report.kind == back) {
    departures_.note_change(report.pe, {report.other, report.kind == back});
    mailboxes_.drop_unclaimed_channels(
        report.pe, [&](Arrival& piece) { stop_holding(report.pe, footprint(piece)); });
  } else {
    return false;
  }
  for (Mailbox* const mailbox : waking_) stir(*mailbox);
  return true;
}

}  // namespace mpsystem::detail
