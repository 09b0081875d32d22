#include "mpsystem/observe/recorder.h"

#include <algorithm>
#include <string>
#include <utility>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/error.h"

namespace mpsystem::observe {
namespace {

std::uint64_t message_frames(const Counters& counters) {
  return counters.frames_sent - counters.control_frames_sent;
}

}  // namespace

void Recorder::open(const JobInfo& job, const std::vector<std::string>& names,
                    std::size_t trace_memory, bool may_share) {
  try {
    log_ = Log(job, names, trace_memory, may_share);
  } catch (const std::system_error&) {
    throw Error(job.this_pe, "MPSYSTEM_TRACE_MEMORY: cannot allocate " +
                                 std::to_string(trace_memory) + " bytes");
  }
  log_.header().totals.incarnation = job.incarnation;
  tracing_ = trace_memory != 0;
  traffic_.resize(job.pe_count);
  refused_loans_.resize(job.pe_count);
}

void Recorder::stop_listening() {
  if (ledger_ == nullptr) return;
  std::exchange(ledger_, nullptr)->remove(*this);
  std::unique_ptr<Detector> detector;  // joined outside the lock, which its thread takes
  const Lock lock(mutex_);
  detector.swap(detector_);
}

Time Recorder::now_if_tracing() {
  if (!tracing_) return 0;
  const Lock lock(mutex_);
  return log_.now();
}

void Recorder::sent(Time begin, Pe to, Opcode opcode, std::size_t size) {
  const Lock lock(mutex_);
  traffic(to, opcode).refusals += std::exchange(refused_loans_[to - 1], 0);
  count(Span::Kind::send, begin, {to, opcode, size});
}

Envelope Recorder::received(Time begin, const Envelope& message) {
  const Lock lock(mutex_);
  count(Span::Kind::recv, begin, message);
  return message;
}

void Recorder::refused(Pe to, Opcode opcode) {
  const Lock lock(mutex_);
  ++traffic(to, opcode).refusals;
}

void Recorder::begin_wait(Blocked call, bool shared) {
  const Lock lock(mutex_);
  if (detector_) detector_->begin_wait();
  if (shared) log_.header().totals.shared_waits = 1;
  if (++waiters_ == 1 && is_running()) log_.begin_wait(call, log_.now());
}

void Recorder::end_wait() {
  const Lock lock(mutex_);
  if (detector_) detector_->end_wait();
  if (--waiters_ == 0) log_.end_wait(log_.now());
}

void Recorder::state_changed(work::State state) noexcept {
  const Lock lock(mutex_);
  const work::Judge before = std::exchange(log_.header().totals.judge, state.judge);
  if (state.judge == work::Judge::cpu_time && before != state.judge) start_detector();
  said_busy_ = state.busy;
  note_work(read_clock());
}

void Recorder::start_detector() noexcept try {
  detector_ = std::make_unique<Detector>([this](bool working, Time since) {
    const Lock lock(mutex_);
    seen_busy_ = working;
    note_work(since);
  });
} catch (const std::exception& failure) {
  (Diagnostic(log_.header().pe) << "warning: work cannot be detected: " << failure.what()).print();
}

void Recorder::note_work(Time since) {
  const bool working = said_busy_ || seen_busy_;
  if (working == log_.is_working()) return;
  last_work_edge_ = std::max(since, last_work_edge_ + 2 * span_margin);
  log_.now(last_work_edge_);  // so that the run ends after it
  if (working) {
    log_.begin_work(last_work_edge_);
  } else {
    log_.end_work(last_work_edge_);
  }
}

work::OpenSpan Recorder::within_run(const work::OpenSpan& span) const {
  return {std::max(span.begin, Duration(log_.header().totals.began)), span.name};
}

void Recorder::span_began(std::size_t slot, const work::OpenSpan& span) noexcept {
  const Lock lock(mutex_);
  log_.begin_named(slot, within_run(span));
}

void Recorder::span_ended(std::size_t slot, const work::OpenSpan& span, bool finished) noexcept {
  const Lock lock(mutex_);
  log_.end_named(slot, within_run(span), log_.now(), finished);
}

void Recorder::begin(const Counters& counters, const ClockExchange& clocks) {
  {
    const Lock lock(mutex_);
    for (Pe pe = main_pe; pe <= clocks.round_trips.size(); ++pe) {
      std::ranges::copy(clocks.round_trips[pe - 1], log_.round_trips(pe).begin());
    }
    log_.header().totals.clock = clocks.readings;
    log_.header().totals.began = last_work_edge_ = log_.now();
  }
  at_begin_ = counters;
  if (ledger_ != nullptr) ledger_->add(*this);
}

void Recorder::begin_quit(const Counters& counters) {
  Totals& totals = log_.header().totals;
  if (totals.began_quit != 0) return;
  stop_listening();
  if (totals.began == 0) begin(counters, {});
  const Lock lock(mutex_);
  log_.end_run(read_clock());
  totals.message_frames = message_frames(counters) - message_frames(at_begin_);
  totals.sleeps = counters.sleeps - at_begin_.sleeps;
}

bool Recorder::is_running() const {
  const Totals& totals = log_.header().totals;
  return totals.began != 0 && totals.began_quit == 0;
}

std::vector<std::byte> Recorder::summary(const Counters& counters) {
  begin_quit(counters);  // a start that failed has not said so
  const Lock lock(mutex_);
  Totals& totals = log_.header().totals;
  totals.messages_discarded = counters.messages_discarded;
  totals.bytes_discarded = counters.bytes_discarded;
  log_.close(log_.now());
  return log_.summary();
}

PeerTraffic& Recorder::traffic(Pe peer, Opcode opcode) {
  std::vector<PeerTraffic*>& by_opcode = traffic_[peer - 1];
  if (opcode >= by_opcode.size()) by_opcode.resize(opcode + 1);
  if (by_opcode[opcode] == nullptr) by_opcode[opcode] = &log_.add_traffic(peer, opcode);
  return *by_opcode[opcode];
}

// `message` names the peer.
void Recorder::count(Span::Kind kind, Time begin, const Envelope& message) {
  if (log_.header().totals.began_quit != 0)
    return;  // another thread's long copy has outlasted the run
  PeerTraffic::Direction& direction = traffic(message.sender, message.opcode).direction(kind);
  const std::uint64_t ordinal = direction.messages;
  publish(direction.messages, ordinal + 1);
  direction.bytes += message.size;
  if (!tracing_) return;
  // Other threads' messages may have passed meanwhile, and the spans of a track must not overlap.
  if (begin <= last_message_end_) begin = last_message_end_ + 2 * span_margin;
  last_message_end_ = log_.now(std::max(read_clock(), begin + 2 * span_margin));
  log_.add_span({.kind = kind,
                 .opcode = static_cast<std::uint16_t>(message.opcode),
                 .peer = message.sender,
                 .size = static_cast<std::uint32_t>(message.size),
                 .ordinal = static_cast<std::uint32_t>(ordinal),
                 .begin = begin,
                 .end = last_message_end_});
}

}  // namespace mpsystem::observe
