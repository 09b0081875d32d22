#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "mpsystem/os/epoll.h"
#include "mpsystem/wait/event_count.h"

namespace mpsystem {

// What descriptor() gives to a runtime's event loop. Peers can only notify a futex, so
// a thread of its own passes their notifications on. That thread touches nothing else of the PE.
// The functions are for whoever has the turn.
class EventLoopFd {
 public:
  // It starts readable. Throws std::system_error if it or the thread cannot be had.
  // `network` is as in Pacing.
  EventLoopFd(EventCount& event_count, int network);
  EventLoopFd(const EventLoopFd&) = delete;
  EventLoopFd& operator=(const EventLoopFd&) = delete;
  ~EventLoopFd() { stay_readable(); }

  [[nodiscard]] int get() const { return (with_network_ ? with_network_->file() : fd_).get(); }

  // After a wait has timed out: has the next notification make it readable, and returns whether
  // that is new. `owed_since` is set if another thread, which may be polling it, is owed an event.
  // It becomes readable by `alarm` in any case.
  bool watch(std::optional<Duration> owed_since, Duration alarm);
  // For good.
  void stay_readable() noexcept;

 private:
  void relay();
  void make_readable();
  void drain();
  Duration remind(Duration owed_since);

  EventCount& event_count_;
  os::FileDescriptor fd_;
  std::optional<os::Epoll> with_network_;  // readable when either is
  // So that draining what was not written costs no system call. A write is counted first.
  std::atomic<std::uint64_t> written_ = 1;
  std::uint64_t drained_ = 0;
  Duration reminded_at_{};
  std::atomic<Duration> next_reminder_ = forever;
  std::thread thread_;
};

}  // namespace mpsystem
