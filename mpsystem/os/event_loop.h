#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>

#include "mpsystem/os/epoll.h"
#include "mpsystem/types.h"

namespace mpsystem::os {

// Runs callbacks for descriptors and timers, on one thread. A callback may destroy any Watch.
class EventLoop {
 public:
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

  Epoll epoll_;
  std::map<std::uint64_t, std::function<void()>> callbacks_;
  std::uint64_t next_id_ = 0;
  std::list<class Timer*> timers_;
  Duration uncounted_{};
  std::optional<Duration> stopped_at_;
};

// It must not outlive the descriptor.
class Watch {
 public:
  Watch(EventLoop& loop, const FileDescriptor& file, std::uint32_t events,
        std::function<void()> on_ready);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void await(std::uint32_t events);

 private:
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

}  // namespace mpsystem::os
