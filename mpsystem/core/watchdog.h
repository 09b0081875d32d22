#pragma once

#include <atomic>
#include <thread>

#include "mpsystem/core/event_count.h"
#include "mpsystem/core/handshake.h"

namespace mpsystem {

// Aborts the job when shutdown outlasts its deadline. A thread stuck in MPI cannot read a clock, so
// this is a thread of its own. It is started early, since quit may run in a signal handler.
class Watchdog {
 public:
  enum class Stage : std::uint8_t { awaiting_main, awaiting_workers, draining, leaving };

  // A `timeout` of zero means no deadline, and no thread.
  Watchdog(const JobInfo& info, const Handshake& handshake, Duration timeout);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Starts the clock, or starts it again.
  void start(Stage stage);
  void reach(Stage stage) { stage_ = stage; }
  // Moves the deadline, if the clock is running. Any thread may call it.
  void extend(Duration by);

 private:
  void watch();
  [[noreturn]] void bite() const;

  const JobInfo& info_;
  const Handshake& handshake_;
  Duration timeout_;
  std::atomic<Duration> deadline_ = forever;
  std::atomic<Stage> stage_ = Stage::awaiting_main;
  std::atomic<bool> dismissed_ = false;
  EventFlags flags_;
  std::thread thread_;
};

}  // namespace mpsystem
