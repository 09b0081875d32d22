#pragma once

#include "mpsystem/base/settings.h"
#include "mpsystem/mpsystem.h"
#include "mpsystem/observe/recorder.h"
#include "mpsystem/observe/report.h"
#include "mpsystem/traffic/traffic.h"

namespace mpsystem {

// The part of the engine that records its calls, for statistics and traces. docs/observing.md
// describes the output.
class Observer {
 public:
  // Records its own lifetime as a wait, unless it is given no observer.
  class Waiting {
   public:
    Waiting(Observer* observer, observe::Blocked call) : observer_(observer) {
      if (observer != nullptr) observer->recorder_.begin_wait(call, observer->concurrent_);
    }
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting() {
      if (observer_ != nullptr) observer_->recorder_.end_wait();
    }

   private:
    Observer* observer_;
  };

  Observer(const Options& options, const Settings& settings);

  // What carries the records to the main PE.
  std::vector<Gather> gathers(const MPSystem& job);
  // Throws Error if the memory or the trace's file cannot be had.
  void open(const JobInfo& info, work::Ledger& ledger, bool is_process, bool concurrent);
  // Whether the workers that sync will wait for this PE's begin.
  [[nodiscard]] bool is_awaited() const { return awaited_; }

  // The runtime's work lies between these two. Every PE calls the first as it ends its sync.
  void begin(Traffic& traffic, const EnginePort& port);
  void end(const EnginePort& port) { recorder_.begin_quit(port.counters()); }

  // As Traffic's.
  bool send(Traffic& traffic, Layer layer, const Outgoing& message, WhenFull when_full);
  Chunk loan(Traffic& traffic, Layer layer, Pe to, std::size_t capacity, WhenFull when_full);
  Envelope recv(Traffic& traffic, Layer layer, Buffer into);
  Chunk borrow(Traffic& traffic, Layer layer, Envelope& message);

 private:
  template <typename Take>
  Envelope receive(Traffic& traffic, Layer layer, Take take);
  [[nodiscard]] bool tracing() const { return !settings_.trace.empty(); }

  Settings settings_;
  observe::Recorder recorder_;
  observe::ClockExchange clocks_;
  observe::Report report_;
  bool concurrent_ = false;
  bool awaited_ = false;
};

}  // namespace mpsystem
