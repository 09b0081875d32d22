#include "mpsystem/observe/recorder.h"

#include <algorithm>
#include <string>
#include <utility>

#include "mpsystem/error.h"

namespace mpsystem::observe {
namespace {

std::uint64_t message_frames(const Counters& counters) {
  return counters.frames_sent - counters.control_frames_sent;
}

}  // namespace

Recorder::Recorder(const JobInfo& job, const std::vector<std::string>& names,
                   std::size_t trace_memory, bool may_share)
    : tracing_(trace_memory != 0), traffic_(job.pe_count), refused_loans_(job.pe_count) {
  try {
    log_ = Log(job, names, trace_memory, may_share);
  } catch (const std::system_error&) {
    throw Error(job.this_pe, "MPSYSTEM_TRACE_MEMORY: cannot allocate " +
                                 std::to_string(trace_memory) + " bytes");
  }
}

Time Recorder::now() {
  last_reading_ = std::max(read_clock(), last_reading_ + 2 * span_margin);
  return last_reading_;
}

void Recorder::sent(Time begin, Pe to, Opcode opcode, std::size_t size) {
  PeerTraffic& entry = traffic(to, opcode);
  entry.refusals += std::exchange(refused_loans_[to - 1], 0);
  count(entry.sent,
        {begin, now_if_tracing(), Span::Kind::send, to, opcode, static_cast<std::uint32_t>(size)});
}

Envelope Recorder::received(Time begin, const Envelope& message) {
  count(traffic(message.sender, message.opcode).received,
        {begin, now_if_tracing(), Span::Kind::recv, message.sender, message.opcode,
         static_cast<std::uint32_t>(message.size)});
  return message;
}

void Recorder::begin_wait(Span::Kind kind) {
  if (!is_parents()) log_.header().wait = {.begin = now(), .kind = kind};
}

void Recorder::end_wait() {
  if (is_parents()) return;
  Span wait = std::exchange(log_.header().wait, {});
  wait.end = now();
  log_.header().totals.waited += wait.end - wait.begin;
  log_.add_span(wait);
}

void Recorder::refused(Pe to, Opcode opcode) { ++traffic(to, opcode).refusals; }

void Recorder::begin(const Counters& counters, const ClockExchange& clocks) {
  for (Pe pe = main_pe; pe <= clocks.round_trips.size(); ++pe) {
    std::ranges::copy(clocks.round_trips[pe - 1], log_.round_trips(pe).begin());
  }
  log_.header().totals.clock = clocks.readings;
  log_.header().totals.began = now();
  at_begin_ = counters;
}

void Recorder::begin_quit(const Counters& counters) {
  Totals& totals = log_.header().totals;
  if (totals.began_quit != 0 || is_parents()) return;
  if (totals.began == 0) begin(counters, {});
  totals.began_quit = now();
  totals.message_frames = message_frames(counters) - message_frames(at_begin_);
  totals.sleeps = counters.sleeps - at_begin_.sleeps;
}

std::vector<std::byte> Recorder::summary(const Counters& counters) {
  begin_quit(counters);  // a program that exits without quit has not said so
  Totals& totals = log_.header().totals;
  totals.messages_discarded = counters.messages_discarded;
  totals.bytes_discarded = counters.bytes_discarded;
  totals.ended = now();
  return log_.summary();
}

PeerTraffic& Recorder::traffic(Pe peer, Opcode opcode) {
  std::vector<PeerTraffic*>& by_opcode = traffic_[peer - 1];
  if (opcode >= by_opcode.size()) by_opcode.resize(opcode + 1);
  if (by_opcode[opcode] == nullptr) by_opcode[opcode] = &log_.add_traffic(peer, opcode);
  return *by_opcode[opcode];
}

void Recorder::count(PeerTraffic::Direction& direction, const Span& span) {
  ++direction.messages;
  direction.bytes += span.size;
  if (tracing_ && log_.add_span(span)) ++direction.traced;
}

}  // namespace mpsystem::observe
