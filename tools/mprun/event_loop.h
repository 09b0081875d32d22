#pragma once

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <vector>
#include "mpsystem/os/file_descriptor.h"
#include "mpsystem/types.h"

namespace mpsystem::mprun {

using namespace std::chrono_literals;

// Runs callbacks for descriptors and timers, on one thread. A callback may destroy any Watch.
class EventLoop {
 public:
  EventLoop();

  // Returns whether `done` said yes in time.
  bool run_until(const std::function<bool()>& done, Duration limit = forever);

  // The timers' clock, which stands still while the job is suspended.
  [[nodiscard]] Duration now() const;
  void stop_clock();
  void restart_clock();

 private:
  friend class Watch;
  friend class Timer;

  void turn(Duration deadline);

  os::FileDescriptor epoll_;
  std::map<std::uint64_t, std::function<void()>> callbacks_;
  std::uint64_t next_id_ = 0;
  std::list<class Timer*> timers_;
  Duration uncounted_{};
  std::optional<Duration> stopped_at_;
};

// It must not outlive the descriptor.
class Watch {
 public:
  Watch(EventLoop& loop, const os::FileDescriptor& file, std::uint32_t events,
        std::function<void()> on_ready);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void await(std::uint32_t events);

 private:
  void control(int operation);

  EventLoop& loop_;
  int file_;
  std::uint32_t events_;
  std::uint64_t id_;
};

class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> on_due);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { loop_.timers_.remove(this); }

  // Unless it is due sooner already.
  void start(Duration delay) { due_ = std::min(due_, loop_.now() + delay); }
  void postpone(Duration by) { due_ = due_ == forever ? forever : due_ + by; }
  void cancel() { due_ = forever; }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  std::function<void()> on_due_;
  Duration due_ = forever;
};

// Ticks even while the loop's clock stands still. Ticks that a stopped process has missed are
// dropped, so counting them measures the time for which it was able to listen.
class Ticker {
 public:
  // An interval of zero never ticks.
  Ticker(EventLoop& loop, Duration interval, std::function<void()> on_tick);

 private:
  os::FileDescriptor file_;
  Watch watch_;
};

// From now on, they wait for a SignalWatch.
sigset_t block_signals(const std::vector<int>& signals);

class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, const sigset_t& blocked,
              std::function<void(const signalfd_siginfo&)> on_signal);

 private:
  os::FileDescriptor file_;
  Watch watch_;
};

}  // namespace mpsystem::mprun
