#include "mpsystem/observe/recorder.h"

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "mpsystem/error.h"

namespace mpsystem::observe {
namespace {

std::uint64_t message_frames(const Counters& counters) {
  return counters.frames_sent - counters.control_frames_sent;
}

}  // namespace

Recorder::Recorder(const JobInfo& job, std::size_t trace_memory)
    : trace_memory_(trace_memory), traffic_(job.pe_count), refused_loans_(job.pe_count) {
  try {
    spans_.reserve(trace_memory);  // costs address space only, until it is written
  } catch (const std::bad_alloc&) {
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

void Recorder::waited(Time begin, Span::Kind kind) {
  const Time end = now();
  totals_.waited += end - begin;
  keep({.begin = begin, .end = end, .kind = kind});
}

void Recorder::refused(Pe to, Opcode opcode) { ++traffic(to, opcode).refusals; }

void Recorder::begin(const Counters& counters) {
  totals_.began = now();
  at_begin_ = counters;
}

void Recorder::begin_quit(const Counters& counters) {
  if (totals_.began_quit != 0) return;
  if (totals_.began == 0) begin(counters);
  totals_.began_quit = now();
  totals_.message_frames = message_frames(counters) - message_frames(at_begin_);
  totals_.sleeps = counters.sleeps - at_begin_.sleeps;
}

std::vector<std::byte> Recorder::summary(const Counters& counters, const ClockReadings& clock) {
  begin_quit(counters);  // a program that exits without quit has not said so
  totals_.ended = now();
  totals_.messages_discarded = counters.messages_discarded;
  totals_.bytes_discarded = counters.bytes_discarded;
  totals_.clock = clock;
  totals_.wall_clock_lead =
      Duration(std::chrono::system_clock::now().time_since_epoch()).count() - totals_.ended;

  std::vector<std::byte> blob;
  append_record(blob, totals_);
  for (const std::vector<PeerTraffic>& by_opcode : traffic_) {
    for (const PeerTraffic& entry : by_opcode) {
      if (entry.peer != 0) append_record(blob, entry);
    }
  }
  return blob;
}

PeerTraffic& Recorder::traffic(Pe peer, Opcode opcode) {
  std::vector<PeerTraffic>& by_opcode = traffic_[peer - 1];
  if (opcode >= by_opcode.size()) by_opcode.resize(opcode + 1);
  PeerTraffic& entry = by_opcode[opcode];
  entry.peer = peer;
  entry.opcode = opcode;
  return entry;
}

void Recorder::count(PeerTraffic::Direction& direction, const Span& span) {
  ++direction.messages;
  direction.bytes += span.size;
  if (keep(span)) ++direction.traced;
}

bool Recorder::keep(const Span& span) {
  if (!tracing()) return false;
  if (spans_.size() + sizeof span > trace_memory_) {
    ++totals_.dropped_spans;
    return false;
  }
  append_record(spans_, span);
  return true;
}

}  // namespace mpsystem::observe
