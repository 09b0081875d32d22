#pragma once

#include <vector>

#include "mpsystem/observe/records.h"

namespace mpsystem::observe {

// Counts one PE's traffic and waiting, and keeps the first spans for the trace.
class Recorder {
 public:
  Recorder() = default;
  // With no trace memory it only counts. Throws Error if that much cannot be had.
  Recorder(const JobInfo& job, std::size_t trace_memory);

  // Readings lie two span margins apart at least, however coarse the clock.
  Time now();
  // For the start of a send or recv, whose time only a trace needs.
  Time now_if_tracing() { return tracing() ? now() : 0; }

  // Each of these spans ends now.
  void sent(Time begin, Pe to, Opcode opcode, std::size_t size);
  Envelope received(Time begin, const Envelope& message);
  void waited(Time begin, Span::Kind kind);

  void refused(Pe to, Opcode opcode);
  // It has no opcode yet, so it counts with the next message to that PE.
  void refused_loan(Pe to) { ++refused_loans_[to - 1]; }

  // The runtime's work lies between these two. Frames and sleeps outside are not its own.
  void begin(const Counters& counters);
  void begin_quit(const Counters& counters);

  std::vector<std::byte> summary(const Counters& counters, const ClockReadings& clock);
  std::vector<std::byte> take_spans() { return std::move(spans_); }

 private:
  [[nodiscard]] bool tracing() const { return trace_memory_ != 0; }
  PeerTraffic& traffic(Pe peer, Opcode opcode);
  void count(PeerTraffic::Direction& direction, const Span& span);
  bool keep(const Span& span);

  std::size_t trace_memory_ = 0;
  std::vector<std::byte> spans_;
  std::vector<std::vector<PeerTraffic>> traffic_;  // [peer - 1][opcode]; empty for an unused peer
  std::vector<std::uint64_t> refused_loans_;       // [peer - 1]
  Totals totals_;
  Counters at_begin_;
  Time last_reading_ = 0;
};

// Records its own lifetime as a wait.
class Waiting {
 public:
  Waiting(Recorder& recorder, Span::Kind kind)
      : recorder_(recorder), kind_(kind), begin_(recorder.now()) {}
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { recorder_.waited(begin_, kind_); }

 private:
  Recorder& recorder_;
  Span::Kind kind_;
  Time begin_;
};

}  // namespace mpsystem::observe
