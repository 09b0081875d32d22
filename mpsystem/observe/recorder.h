#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "mpsystem/observe/clocks.h"
#include "mpsystem/observe/detector.h"
#include "mpsystem/observe/log.h"
#include "mpsystem/work/ledger.h"

namespace mpsystem::observe {

// Writes one PE's traffic, waits, work and named spans to its log. Any thread may wait or use the
// ledger. The other calls come from one thread at a time.
class Recorder final : private work::Listener {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { stop_listening(); }

  // With no trace memory it only counts. Throws Error if that much cannot be had.
  void open(const JobInfo& job, const std::vector<std::string>& names, std::size_t trace_memory,
            bool may_share);
  // From begin on, it records what this is told. The ledger must outlive it.
  void listen_to(work::Ledger& ledger) { ledger_ = &ledger; }

  // For the start of a send or recv, whose time only a trace needs.
  Time now_if_tracing();

  // Each of these spans ends now.
  void sent(Time begin, Pe to, Opcode opcode, std::size_t size);
  Envelope received(Time begin, const Envelope& message);

  // The PE waits while any thread does. If `shared`, others may send and receive meanwhile.
  void begin_wait(Blocked call, bool shared);
  void end_wait();

  void refused(Pe to, Opcode opcode);
  // It has no opcode yet, so it counts with the next message to that PE.
  void refused_loan(Pe to) { ++refused_loans_[to - 1]; }

  // The runtime's work lies between these two. Frames and sleeps outside are not its own.
  void begin(const Counters& counters, const ClockExchange& clocks);
  void begin_quit(const Counters& counters);

  std::vector<std::byte> summary(const Counters& counters);
  [[nodiscard]] Bytes spans() const { return log_.spans(); }
  void note_reported() { log_.header().reported = 1; }

 private:
  // Recursive for a signal handler that quits. It is taken after the ledger's lock.
  using Lock = std::lock_guard<std::recursive_mutex>;

  void state_changed(work::State state) noexcept override;
  void span_began(std::size_t slot, const work::OpenSpan& span) noexcept override;
  void span_ended(std::size_t slot, const work::OpenSpan& span, bool finished) noexcept override;

  void stop_listening();
  void start_detector() noexcept;
  void note_work(Time since);
  [[nodiscard]] bool is_running() const;
  [[nodiscard]] work::OpenSpan within_run(const work::OpenSpan& span) const;
  PeerTraffic& traffic(Pe peer, Opcode opcode);
  void count(Span::Kind kind, Time begin, const Envelope& message);

  bool tracing_ = false;
  work::Ledger* ledger_ = nullptr;
  std::vector<std::uint64_t> refused_loans_;  // [peer - 1]
  Counters at_begin_;

  std::recursive_mutex mutex_;  // for all below
  Log log_;
  std::vector<std::vector<PeerTraffic*>> traffic_;  // [peer - 1][opcode], in the log
  std::size_t waiters_ = 0;
  bool said_busy_ = false;
  bool seen_busy_ = false;
  Time last_work_edge_ = 0;
  Time last_message_end_ = 0;
  std::unique_ptr<Detector> detector_;
};

}  // namespace mpsystem::observe
