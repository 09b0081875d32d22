#include "mpsystem/core/endpoint.h"

#include <string>
#include <utility>

#include "mpsystem/base/causes.h"
#include "mpsystem/base/diagnostic.h"
#include "mpsystem/base/pe_number.h"
#include "mpsystem/core/message_checks.h"
#include "mpsystem/work/ledger.h"

namespace mpsystem {
namespace {

template <typename T>
struct Restore {
  std::atomic<T>& variable;
  T before;

  ~Restore() { variable = before; }
};

}  // namespace

Endpoint::Endpoint() : parts_(std::make_unique<Parts>()) {}

void Endpoint::adopt() {
  if (state_ != State::created) return;
  process_ = {};
  work::Ledger::adopt_process();
}

void Endpoint::set_system_opcodes(Opcode notice_opcode, std::vector<Opcode> others) {
  info_.notice_opcode = notice_opcode;
  info_.system_opcodes = others;
  others.push_back(notice_opcode);
  for (const Opcode opcode : others) {
    if (opcode > max_opcode) throw Error(info_.this_pe, "system " + opcodes::too_high(opcode));
    lanes_[opcode] = Lane::system;
  }
  lanes_[opcodes::roll_call] = Lane::system;
}

Traffic& Endpoint::begin_traffic(std::vector<std::unique_ptr<Transport>> transports,
                                 const Settings& settings) {
  Context& context = parts_->context;
  context.heap.owner = info_.this_pe;
  context.pacing.pulse = &context.pulse;
  Traffic& traffic =
      parts_->traffic.emplace(context, info_, std::move(transports), settings.backlog_limit);
  watchdog_ =
      &parts_->watchdog.emplace(info_, traffic.handshake(), context.pulse, settings.quit_timeout);
  parts_->helper.emplace(context, traffic, info_.this_pe);
  return traffic;
}

void Endpoint::claim(Layer layer) {
  const Call call(*this, "claim", State::started);
  parts_->traffic->route(layer, layer);
  if (layer == Layer::services) parts_->traffic->route(Layer::roll_call, Layer::roll_call);
}

inline Lane Endpoint::lane_for(Layer layer, Pe to, Opcode opcode, std::size_t size) const {
  const bool usual = layer == Layer::runtime ? opcode <= max_opcode : opcode < opcode_count;
  if (!is_pe(to, info_.pe_count) || !usual || !well_formed(lanes_[opcode], opcode, size)) {
    check_send(layer, to, opcode, size);
  }
  MPSYSTEM_AUDIT(layer == Layer::runtime || layer == opcodes::owner_of(opcode));
  return lanes_[opcode];
}

[[gnu::noinline]] void Endpoint::check_send(Layer layer, Pe to, Opcode opcode,
                                            std::size_t size) const {
  const bool may_be_layer = layer != Layer::runtime || may_be_wrapped();
  check_message(info_, to, opcode, size, may_be_layer ? opcode_count - 1 : max_opcode);
}

[[gnu::always_inline]] inline bool Endpoint::send_inline(Layer layer, Pe to, Opcode opcode,
                                                         Bytes payload, WhenFull when_full) {
  const Call call(*this, "send");
  const Lane lane = lane_for(layer, to, opcode, payload.size());
  if (!parts_->traffic->send(layer, to, opcode, payload, lane, when_full)) return false;
  ++counts_[opcode].sent;
  return true;
}

bool Endpoint::try_send(Pe to, Opcode opcode, Bytes payload) {
  return send_inline(Layer::runtime, to, opcode, payload, WhenFull::refuse);
}

void Endpoint::send(Pe to, Opcode opcode, Bytes payload) {
  send_inline(Layer::runtime, to, opcode, payload, WhenFull::wait);
}

bool Endpoint::send_as(Layer layer, Pe to, Opcode opcode, Bytes payload, WhenFull when_full) {
  return send_inline(layer, to, opcode, payload, when_full);
}

Chunk Endpoint::loan_as(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) {
  const Call call(*this, "loan");
  check_data_message(info_, to, capacity);
  return parts_->traffic->loan(layer, to, capacity, when_full);
}

bool Endpoint::send_loan_as(Layer layer, Pe to, Opcode opcode, Chunk& loan, std::size_t size,
                            WhenFull when_full) {
  const Call call(*this, "send");
  MPSYSTEM_ASSERT(loan && size <= loan.capacity());
  if (layer == Layer::runtime && (opcode > max_opcode || lanes_[opcode] == Lane::system)) {
    check_loan_opcode(info_, to, opcode, size);
  }
  const Outgoing message{to, Lane::data, opcode, {loan.data(), size}, &loan};
  if (!parts_->traffic->send(layer, message, when_full)) return false;
  ++counts_[opcode].sent;
  loan = {};
  return true;
}

Chunk Endpoint::borrow_as(Layer layer, Envelope& message) {
  const Call call(*this, "borrow");
  Chunk chunk = parts_->traffic->borrow(layer, message);
  ++counts_[message.opcode].received;
  return chunk;
}

void Endpoint::release(Chunk chunk) noexcept {
  if (process_.saw_fork()) chunk.release();  // the parent may still be using it
  exclusively([&] { chunk = {}; });
}

[[gnu::flatten]] Envelope Endpoint::recv(Buffer into) { return recv_as(Layer::runtime, into); }

Envelope Endpoint::recv_as(Layer layer, Buffer into) {
  const Call call(*this, "recv");
  const Envelope message = parts_->traffic->recv(layer, into);
  ++counts_[message.opcode].received;
  return message;
}

std::optional<Envelope> Endpoint::probe() {
  // This changes nothing, so it needs no Call.
  if (is_in(State::running) && parts_->traffic->quiet()) return std::nullopt;
  return probe_as(Layer::runtime);
}

[[gnu::noinline, gnu::flatten]] std::optional<Envelope> Endpoint::probe_as(Layer layer) {
  const Call call(*this, "probe");
  return parts_->traffic->probe(layer);
}

Event Endpoint::wait_as(Layer layer, Duration limit) {
  const Call call(*this, "wait");
  const Event event = parts_->traffic->wait(layer, limit);
  if (event != Event::timeout || layer != Layer::runtime || !parts_->helper->has_descriptor()) {
    return event;
  }
  parts_->helper->watch();
  Pacing& pacing = parts_->context.pacing;
  pacing.progressed = false;
  const Event last_look = parts_->traffic->wait(layer, Duration::zero());
  // A look does a bounded amount of work, and nobody will notify for what it left.
  if (pacing.progressed && !pacing.must_poll) pacing.event_count->notify();
  return last_look;
}

Flush Endpoint::flush_within(Duration limit, bool wakeable) {
  const Call call(*this, "flush");
  return parts_->traffic->flush(limit, wakeable);
}

int Endpoint::descriptor() {
  const Call call(*this, "descriptor", state_ == State::started ? State::started : State::running);
  if (!bars_helper_.empty()) throw Error(info_.this_pe, "no descriptor: " + bars_helper_);
  return parts_->helper->descriptor();
}

void Endpoint::wake_for_services(bool now) {
  const Call call(*this, "wait");
  parts_->traffic->wake_for_services(now);
}

void Endpoint::merge_pacing(Pacing& own) {
  exclusively([&] {
    Pacing& shared = parts_->context.pacing;
    own.progressed = std::exchange(shared.progressed, false);
    shared.sleeps += std::exchange(own.sleeps, 0);
  });
}

MessageCounts Endpoint::count_messages(std::span<const Opcode> opcodes) const {
  MessageCounts total;
  for (const Opcode opcode : opcodes) {
    total.sent += counts_.at(opcode).sent;
    total.received += counts_.at(opcode).received;
  }
  return total;
}

QueueCounts Endpoint::queued_for(Pe to) const {
  return exclusively([&] { return parts_->traffic->queued_for(to); });
}

std::optional<Ending> Endpoint::ending() {
  const Call call(*this, "probe");
  return parts_->traffic->ending();
}

bool Endpoint::has_quit(Pe worker) const {
  return exclusively([&] { return parts_->context.farewells.contains(worker); });
}

void Endpoint::hold(Pe sender, std::size_t bytes) {
  const Call call(*this, "probe");
  BacklogLimit& limit = parts_->traffic->backlog_limit();
  const bool passed = limit.is_passed();
  limit.add(sender, bytes);
  if (passed) limit.fail();
}

void Endpoint::stop_holding(Pe sender, std::size_t bytes) {
  const Call call(*this, "probe");
  parts_->traffic->backlog_limit().remove(sender, bytes);
}

void Endpoint::end_collective(bool finished) {
  const Call call(*this, "flush");
  parts_->traffic->end_collective(finished);
}

void Endpoint::begin_quit(int error) noexcept {
  if (Watchdog* const watchdog = watchdog_; watchdog != nullptr && !forked())
    watchdog->begin(error);
}

Gather Endpoint::guarded(Gather gather) {
  const State state = state_;
  if (state > State::running) reject_call("gather_at_quit");
  const auto as_callback = [this](auto callback) {
    return [weak = std::weak_ptr(self_), callback = std::move(callback)](auto... arguments) {
      const std::shared_ptr<Endpoint*> self = weak.lock();
      if (!self) return callback(arguments...);
      const Restore<State> restore{(*self)->state_, (*self)->state_.exchange(State::gathering)};
      return callback(arguments...);
    };
  };
  return {as_callback(std::move(gather.produce)), as_callback(std::move(gather.consume))};
}

const JobInfo& Endpoint::info() const {
  if (info_.pe_count == 0) throw Error(0, "info was called before start");
  return info_;
}

void Endpoint::reject_call(const char* name) const {
  if (state_ != State::created && forked()) refuse_child(info_.this_pe, name);
  const char* when = "";
  switch (state_.load()) {
    case State::in_call:
      // The interrupted call may be halfway through a frame, so not even quit is safe.
      abort_job(Diagnostic(info_.this_pe)
                << "aborting the job: " << name << " interrupted another call");
    case State::created:
      when = "before start";
      break;
    case State::started:
      when = "after start and before sync";
      break;
    case State::running:
      when = "after sync";
      break;
    case State::gathering:
      when = "by a Gather callback during quit";
      break;
    case State::finished:
      when = info_.pe_count == 0 ? "after start failed" : "after quit";
      break;
  }
  throw Error(info_.this_pe, std::string(name) + " was called out of order, " + when);
}

}  // namespace mpsystem
