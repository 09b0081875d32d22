#pragma once

#include <atomic>
#include <thread>

#include "mpsystem/os/epoll.h"
#include "mpsystem/wait/event_count.h"

namespace mpsystem {

// A sleep that ends when an event count is notified or a descriptor is readable. No system call
// waits for both, so the sleeper waits for the one that woke it last, and a thread relays the
// other.
class DualSleep {
 public:
  // Both must outlive it. Throws std::system_error.
  DualSleep(EventCount& event_count, const os::FileDescriptor& source);
  DualSleep(const DualSleep&) = delete;
  DualSleep& operator=(const DualSleep&) = delete;
  ~DualSleep() { stop(); }

  // As EventCount::sleep. Several threads may be in it.
  void sleep(EventCount::Ticket ticket, Duration limit) noexcept;

  // Ends the relays, once every sleeper has been notified and no other will come.
  void stop() noexcept;

 private:
  void sleep_on_source(EventCount::Ticket ticket, Duration limit);
  void relay_notifications();
  void relay_source();

  EventCount& event_count_;
  const os::FileDescriptor& source_;
  os::Doorbell notified_;
  os::Doorbell stopping_;
  os::Epoll guard_;  // reports the source once each time that it is set
  std::atomic<bool> guard_is_set_ = false;
  std::atomic<bool> prefers_source_ = true;
  std::atomic<bool> source_has_sleeper_ = false;  // the bell serves only one
  std::thread notifications_relay_;
  std::thread sources_relay_;
};

}  // namespace mpsystem
