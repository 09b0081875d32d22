// The engine's calls between sync and quit.
#include "mpsystem/engine/engine.h"

#include <string>

#include "mpsystem/base/pe_number.h"
#include "mpsystem/engine/message_checks.h"
#include "mpsystem/engine/parts.h"

namespace mpsystem {

void Engine::refuse_wrapper(const MPSystem* job, const char* purpose) {
  if (job == nullptr) throw Error(0, std::string(purpose) + " was given a null pointer");
  Pe pe = 0;
  try {
    pe = job->this_pe();
  } catch (const Error&) {
    pe = 0;  // it has not been started
  }
  throw Error(pe,
              std::string(purpose) +
                  " cannot work on this MPSystem, whose engine() is null. A wrapper must return "
                  "the engine() of the job inside it");
}

[[gnu::always_inline]] inline bool Engine::send_in_turn(Layer layer, Pe to, Opcode opcode,
                                                        Bytes payload, WhenFull when_full,
                                                        bool at_once) {
  const Opcode highest = layer == Layer::runtime ? max_opcode : opcode_count - 1;
  if (!is_pe(to, info_.pe_count) || opcode > highest ||
      !well_formed(lanes_[opcode], opcode, payload.size())) {
    check_message(info_, to, opcode, payload.size(), highest);
  }
  MPSYSTEM_AUDIT(layer == opcodes::owner_of(opcode));
  const Lane lane = lanes_[opcode];
  const bool accepted =
      (at_once && traffic_->send_at_once(to, opcode, payload, lane, may_wait(when_full))) ||
      send_in_full(layer, {to, lane, opcode, payload}, when_full);
  if (accepted) counter_.count_sent(opcode, to);
  return accepted;
}

[[gnu::always_inline]] inline bool Engine::send_inline(Layer layer, Pe to, Opcode opcode,
                                                       Bytes payload, WhenFull when_full) {
  if (!gate_.is_open()) return send_with_parts(layer, to, opcode, payload, when_full);
  const QuickCall call(gate_);
  return send_in_turn(layer, to, opcode, payload, when_full, true);
}

[[gnu::noinline, gnu::flatten]] bool Engine::send_with_parts(Layer layer, Pe to, Opcode opcode,
                                                             Bytes payload, WhenFull when_full) {
  const Call call(gate_, "send");
  return send_in_turn(layer, to, opcode, payload, when_full,
                      observer_ == nullptr && payload.size() <= Traffic::longest_copy_in_turn);
}

[[gnu::noinline]] bool Engine::send_in_full(Layer layer, const Outgoing& message,
                                            WhenFull when_full) {
  Traffic& traffic = *traffic_;
  return observer_ != nullptr ? observer_->send(traffic, layer, message, when_full)
                              : traffic.send(layer, message, when_full);
}

bool Engine::try_send(Pe to, Opcode opcode, Bytes payload) {
  return send_inline(Layer::runtime, to, opcode, payload, WhenFull::refuse);
}

void Engine::send(Pe to, Opcode opcode, Bytes payload) {
  send_inline(Layer::runtime, to, opcode, payload, WhenFull::wait);
}

bool Engine::send_as(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full) {
  return send_inline(layer, to, opcode, payload, when_full);
}

Chunk Engine::loan_as(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) {
  return gate_.run("loan", [&] {
    check_data_message(info_, to, capacity);
    Traffic& traffic = *traffic_;
    return observer_ != nullptr ? observer_->loan(traffic, layer, to, capacity, when_full)
                                : traffic.loan(layer, to, capacity, when_full);
  });
}

bool Engine::send_loan_as(Layer layer, Pe to, Opcode opcode, Chunk& loan, std::size_t size,
                          WhenFull when_full) {
  return gate_.run("send", [&] {
    MPSYSTEM_ASSERT(loan && size <= loan.capacity());
    if (layer == Layer::runtime && (opcode > max_opcode || lanes_[opcode] == Lane::system)) {
      check_loan_opcode(info_, to, opcode, size);
    }
    if (!send_in_full(layer, {to, Lane::data, opcode, {loan.data(), size}, &loan}, when_full)) {
      return false;
    }
    counter_.count_sent(opcode, to);
    loan = {};
    return true;
  });
}

bool Engine::flush_within(Duration limit, bool wakeable) {
  const Call call(gate_, "flush");
  const Observer::Waiting waiting(limit > Duration::zero() ? observer_ : nullptr,
                                  observe::Blocked::flush);
  return traffic_->flush(limit, wakeable ? &woken_ : nullptr);
}

std::optional<Envelope> Engine::probe() {
  // This changes nothing, so it needs no Call.
  if (gate_.is_open() && traffic_->quiet()) return std::nullopt;
  return probe_as(Layer::runtime);
}

[[gnu::noinline, gnu::flatten]] std::optional<Envelope> Engine::probe_as(Layer layer) {
  if (!gate_.is_open()) return probe_with_parts(layer);
  const QuickCall call(gate_);
  return traffic_->probe(layer);
}

[[gnu::noinline, gnu::flatten]] std::optional<Envelope> Engine::probe_with_parts(Layer layer) {
  const Call call(gate_, "probe");
  return traffic_->probe(layer);
}

[[gnu::flatten]] Envelope Engine::recv(Buffer into) { return recv_as(Layer::runtime, into); }

Envelope Engine::recv_as(Layer layer, Buffer into) {
  if (!gate_.is_open()) return recv_with_parts(layer, into);
  const QuickCall call(gate_);
  const Envelope message = traffic_->recv_directly(layer, into);
  counter_.count_received(message);
  return message;
}

[[gnu::noinline, gnu::flatten]] Envelope Engine::recv_with_parts(Layer layer, Buffer into) {
  const Call call(gate_, "recv");
  Traffic& traffic = *traffic_;
  const Envelope message =
      observer_ != nullptr ? observer_->recv(traffic, layer, into) : traffic.recv(layer, into);
  counter_.count_received(message);
  return message;
}

[[gnu::flatten]] bool Engine::probe_or_take(Buffer into, Envelope& next) {
  if (!gate_.is_open()) {
    const std::optional<Envelope> found = probe_with_parts(Layer::services);
    if (found) next = *found;
    if (!found || !Traffic::is_taken_at_once(next, into)) return false;
    recv_with_parts(Layer::services, into);
    return true;
  }
  const QuickCall call(gate_);
  const bool taken = traffic_->probe_or_take(into, next);
  if (taken) counter_.count_received(next);
  return taken;
}

Chunk Engine::borrow_as(Layer layer, Envelope& message) {
  return gate_.run("borrow", [&] {
    Traffic& traffic = *traffic_;
    Chunk chunk = observer_ != nullptr ? observer_->borrow(traffic, layer, message)
                                       : traffic.borrow(layer, message);
    counter_.count_received(message);
    return chunk;
  });
}

void Engine::release(Chunk chunk) noexcept {
  if (gate_.process().saw_fork()) chunk.release();  // the parent may still be using it
  gate_.exclusively([&] { chunk = {}; });
}

Event Engine::wait_as(Layer layer, Duration limit) {
  const Call call(gate_, "wait");
  const Observer::Waiting waiting(limit > Duration::zero() ? observer_ : nullptr,
                                  observe::Blocked::wait);
  if (layer != Layer::runtime) return traffic_->wait(layer, limit, nullptr);
  const Event event = traffic_->wait(layer, limit, &woken_);
  return event == Event::timeout && parts_->descriptor ? watch_descriptor() : event;
}

// As with EventCount::arm, one more look must follow.
Event Engine::watch_descriptor() {
  Pacing& pacing = parts_->pacing;
  if (parts_->descriptor->watch(traffic_->owed_to_poller_since(), pacing.alarm) &&
      pacing.must_poll) {
    parts_->helper->poll_for_descriptor();
  }
  pacing.progressed = false;
  pacing.next_poll_is_thorough = true;
  const Event last_look = traffic_->wait(Layer::runtime, Duration::zero(), &woken_);
  // Nobody will notify for a message that this thread may leave to another, nor for what is left
  // after a look's bounded amount of work.
  if (last_look == Event::message || (pacing.progressed && !pacing.must_poll)) {
    pacing.event_count->notify();
  }
  return last_look;
}

Standing Engine::as_heard(Pe pe) {
  const Call call(gate_, "is_up", Phase::started, Phase::running);
  if (!is_pe(pe, info_.pe_count)) throw Error(info_.this_pe, no_such_pe(pe, info_.pe_count));
  return traffic_->links().as_told(pe);
}

int Engine::descriptor() {
  const Call call(gate_, "descriptor", Phase::started, Phase::running);
  if (!parts_->bars_helper.empty()) {
    throw Error(info_.this_pe, "no descriptor: " + parts_->bars_helper);
  }
  try {
    if (parts_->pacing.must_poll) parts_->helper->start();
    if (!parts_->descriptor) {
      parts_->descriptor.emplace(*parts_->pacing.event_count, parts_->pacing.network);
    }
  } catch (const std::system_error& failure) {
    throw Error(info_.this_pe, std::string("cannot make a descriptor: ") + failure.what());
  }
  return parts_->descriptor->get();
}

void Engine::wake() noexcept {
  if (gate_.process().saw_fork()) return;
  woken_ = true;
  if (EventCount* const event_count = event_count_) event_count->notify();
}

const JobInfo& Engine::info() const {
  if (info_.pe_count == 0) throw Error(0, "info was called before start");
  return info_;
}

Counters Engine::counters() const {
  return gate_.exclusively([this] { return parts_->port->counters(); });
}

work::Ledger& Engine::ledger() {
  return parts_->own_ledger ? *parts_->own_ledger : work::Ledger::of_process();
}

MessageCounts Engine::count_messages(std::span<const Opcode> opcodes, std::span<const Pe> peers) {
  const Call call(gate_, "probe");
  return counter_.total(opcodes, peers);
}

bool Engine::fetch(Pe owner, const Exposure& bytes, std::byte* into) {
  return observer_ == nullptr &&
         with_traffic([&](Traffic& traffic) { return traffic.fetch(owner, bytes, into); });
}

}  // namespace mpsystem
