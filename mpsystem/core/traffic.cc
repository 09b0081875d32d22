#include "mpsystem/core/traffic.h"

#include <algorithm>
#include <utility>

#include "mpsystem/error.h"

namespace mpsystem {
namespace {

// How many arrivals a wait handles before it looks again at what it is waiting for.
constexpr int arrivals_per_turn = 256;

}  // namespace

Traffic::Traffic(Context& context, const JobInfo& info,
                 std::vector<std::unique_ptr<Transport>> transports)
    : context_(context),
      info_(info),
      transports_(std::move(transports)),
      inbox_(info.this_pe, transports_),
      routes_(info.pe_count + 1, &inbox_.own()),
      handshake_(info.this_pe, info.pe_count,
                 [this](const Signal& signal) { routes_[signal.peer]->send_signal(signal); }) {
  context_.frames_sent_to.assign(info.pe_count + 1, 0);
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    const auto route =
        std::ranges::find_if(transports_, [pe](const auto& each) { return each->reaches(pe); });
    if (pe != info.this_pe) routes_[pe] = route->get();
  }
}

void Traffic::sync() {
  handshake_.arrive();
  for (Waiter waiter(context_.pacing);; waiter.pause()) {
    look(0);
    if (handshake_.synced()) return;
  }
}

bool Traffic::would_drop(Pe to) const {
  return handshake_.ending() || handshake_.said_farewell(to);
}

bool Traffic::try_send_again(Pe to, Lane lane, Opcode opcode, Bytes payload) {
  std::erase_if(refusals_, [&](const Refusal& old) { return old.to == to && old.lane == lane; });
  // Once one is dropped, all are: the receiver may still be reading, and must not see a gap.
  if (dropping_ && to != info_.this_pe && would_drop(to)) return drop(payload.size());
  Transport& route = *routes_[to];
  if (route.try_send(to, lane, opcode, payload)) return true;

  // A caller that only ever retries must still advance its sends and learn that the job is ending.
  look(0);
  if (route.has_room(to, lane, payload.size()) && route.try_send(to, lane, opcode, payload)) {
    return true;
  }
  if (would_drop(to)) return drop(payload.size());
  refusals_.push_back({to, lane, payload.size()});
  return false;
}

bool Traffic::drop(std::size_t size) {
  dropping_ = true;
  context_.count_discarded(size);
  return true;
}

void Traffic::send(Pe to, Lane lane, Opcode opcode, Bytes payload) {
  if (try_send(to, lane, opcode, payload)) return;
  for (Waiter waiter(context_.pacing);; waiter.pause()) {
    take_in_arrivals();
    if (!routes_[to]->has_room(to, lane, payload.size()) && !would_drop(to)) continue;
    if (try_send(to, lane, opcode, payload)) return;
  }
}

void Traffic::flush() {
  if (flushed()) return;
  look(0);
  for (Waiter waiter(context_.pacing); !flushed(); waiter.pause()) {
    take_in_arrivals();
    if (flushed() || handshake_.ending()) return;
  }
}

const Offer* Traffic::await_fit(const Offer* offer, Buffer into) {
  for (Waiter waiter(context_.pacing); offer == nullptr; offer = look(into.size())) {
    if (handshake_.ending() && look(0) == nullptr) {
      post_notice(last_notice_);
    } else {
      waiter.pause();
    }
  }
  if (offer->envelope.size <= into.size()) return offer;
  // A caller that sized its buffer by probe must not be let down by a later system message.
  if (probed_ != nullptr && probed_->envelope.size <= into.size()) return probed_;
  throw BufferTooSmall(info_.this_pe, for_runtime(offer->envelope), into.size());
}

const Offer* Traffic::look_after_signals(std::size_t direct_capacity) {
  const Offer* offer = nullptr;
  while (!context_.signals.empty()) {
    handle_signals();
    offer = inbox_.next(direct_capacity);
  }
  return offer;
}

Event Traffic::wait(Duration limit, std::atomic<bool>& woken) {
  Waiter waiter(context_.pacing, limit);
  do {
    const bool arrived = look(0) != nullptr;
    // The events that are reported once come first, or a flood would hide them.
    if (woken.load() && woken.exchange(false)) return Event::woken;
    if (found_room()) return Event::room;
    if (arrived) return Event::message;
  } while (waiter.pause());
  return Event::timeout;
}

bool Traffic::found_room() {
  return std::erase_if(refusals_, [this](const Refusal& refusal) {
           return routes_[refusal.to]->has_room(refusal.to, refusal.lane, refusal.size) ||
                  would_drop(refusal.to);
         }) > 0;
}

void Traffic::take_in(const Offer& offer) {
  const bool was_probed = probed_ != nullptr && offer.lane == Lane::data;
  take(offer, inbox_.aside(offer.lane).push(offer.envelope));
  if (was_probed) probed_ = &inbox_.first_aside(Lane::data);
}

void Traffic::take_in_arrivals() {
  for (int count = 0; count < arrivals_per_turn; ++count) {
    const Offer* const offer = inbox_.next_fresh(0);
    if (offer == nullptr) break;
    take_in(*offer);
    context_.pacing.progressed = true;
  }
  handle_signals();
}

void Traffic::handle_signals() {
  // NOLINTNEXTLINE(modernize-loop-convert): taking messages in may add more
  for (std::size_t index = 0; index < context_.signals.size(); ++index) {
    const Signal signal = context_.signals[index];
    context_.pacing.progressed = true;
    if (!handshake_.on_signal(signal)) continue;
    // A notice follows the system messages that came before it.
    for (int count = 0; count < arrivals_per_turn; ++count) {
      const Offer* const offer = inbox_.next_fresh(0);
      if (offer == nullptr || offer->lane != Lane::system) break;
      take_in(*offer);
    }
    post_notice(signal);
  }
  context_.signals.clear();
}

void Traffic::post_notice(const Signal& signal) {
  last_notice_ = signal;
  const Notice notice{info_.notice_opcode, signal.error};
  inbox_.aside(Lane::system)
      .push(signal.peer, info_.notice_opcode, std::as_bytes(std::span(&notice, 1)));
}

bool Traffic::discard_arrivals() {
  for (int count = 0; count < arrivals_per_turn; ++count) {
    const Offer* const offer = look(0);
    if (offer == nullptr) return true;
    if (for_runtime(offer->envelope).opcode != info_.notice_opcode) {
      context_.count_discarded(offer->envelope.size);
    }
    take(*offer, nullptr);
    context_.pacing.progressed = true;
  }
  return false;
}

bool Traffic::flushed() const { return std::ranges::all_of(transports_, &Transport::flushed); }

bool Traffic::settled() const { return std::ranges::all_of(transports_, &Transport::settled); }

void Traffic::stop_sending() {
  for (const auto& transport : transports_) transport->stop_sending();
}

}  // namespace mpsystem
