#pragma once

#include <atomic>
#include <thread>

#include "mpsystem/traffic/handshake.h"
#include "mpsystem/wait/event_count.h"
#include "mpsystem/wait/pulse.h"

namespace mpsystem {

// Aborts the job when shutdown outlasts its deadline. A thread stuck in MPI cannot read a clock, so
// this is a thread of its own. It is started early, since quit may run in a signal handler, and
// nothing here but the destructor takes a lock or memory.
class Watchdog {
 public:
  enum class Stage : std::uint8_t {
    // The job goes on, so quit may wait for as long as it likes, but must keep showing a pulse.
    unhurried,
    roll_call,
    awaiting_main,
    awaiting_workers,
    draining,
    leaving,
  };

  // A `timeout` of zero means no deadline, and no thread.
  Watchdog(const JobInfo& info, const Handshake& handshake, const Pulse& pulse, Duration timeout);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Starts the clock, unless it has been started. Any thread may call it.
  void begin(int error) noexcept;
  // Starts the clock again.
  void start(Stage stage);
  void reach(Stage stage) { stage_ = stage; }
  void await_in_roll_call(Pe worker) { awaited_ = worker; }
  // Moves the deadline, if the clock is running. Any thread may call it.
  void extend(Duration by);
  void dismiss() noexcept;

 private:
  void watch();
  [[noreturn]] void abort_as_late(bool stuck) const;

  const JobInfo& info_;
  const Handshake& handshake_;
  const Pulse& pulse_;
  Duration timeout_;
  std::atomic<Duration> deadline_ = forever;
  std::atomic<Stage> stage_ = Stage::unhurried;
  std::atomic<int> own_error_ = 0;
  std::atomic<Pe> awaited_ = 0;
  std::atomic<bool> dismissed_ = false;
  EventFlags flags_;
  std::thread thread_;
};

}  // namespace mpsystem
