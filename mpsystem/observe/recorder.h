#pragma once

#include <vector>

#include "mpsystem/observe/clocks.h"
#include "mpsystem/observe/log.h"
#include "mpsystem/os/process.h"

namespace mpsystem::observe {

// Counts one PE's traffic and waiting, and keeps the first spans for the trace.
class Recorder {
 public:
  Recorder() = default;
  // With no trace memory it only counts. Throws Error if that much cannot be had.
  Recorder(const JobInfo& job, const std::vector<std::string>& names, std::size_t trace_memory,
           bool may_share);

  // Readings lie two span margins apart at least, however coarse the clock.
  Time now();
  // For the start of a send or recv, whose time only a trace needs.
  Time now_if_tracing() { return tracing_ ? now() : 0; }

  // Each of these spans ends now.
  void sent(Time begin, Pe to, Opcode opcode, std::size_t size);
  Envelope received(Time begin, const Envelope& message);

  void begin_wait(Span::Kind kind);
  void end_wait();

  void refused(Pe to, Opcode opcode);
  // It has no opcode yet, so it counts with the next message to that PE.
  void refused_loan(Pe to) { ++refused_loans_[to - 1]; }

  // The runtime's work lies between these two. Frames and sleeps outside are not its own.
  void begin(const Counters& counters, const ClockExchange& clocks);
  void begin_quit(const Counters& counters);

  // A forked child shares the log, and must leave it alone.
  [[nodiscard]] bool is_parents() const { return process_.saw_fork(); }

  std::vector<std::byte> summary(const Counters& counters);
  [[nodiscard]] Bytes spans() const { return log_.spans(); }
  void note_reported() { log_.header().reported = 1; }

 private:
  PeerTraffic& traffic(Pe peer, Opcode opcode);
  void count(PeerTraffic::Direction& direction, const Span& span);

  bool tracing_ = false;
  Log log_;
  os::Process process_;
  std::vector<std::vector<PeerTraffic*>> traffic_;  // [peer - 1][opcode], in the log
  std::vector<std::uint64_t> refused_loans_;        // [peer - 1]
  Counters at_begin_;
  Time last_reading_ = 0;
};

// Records its own lifetime as a wait.
class Waiting {
 public:
  Waiting(Recorder& recorder, Span::Kind kind) : recorder_(recorder) { recorder.begin_wait(kind); }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { recorder_.end_wait(); }

 private:
  Recorder& recorder_;
};

}  // namespace mpsystem::observe
