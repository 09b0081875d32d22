#include "mpsystem/wait/dual_sleep.h"

#include <poll.h>

#include <array>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem {
namespace {

// For the bell, beside EventCount::notified.
constexpr std::uint32_t relay_ends = 2;

// In the guard.
constexpr std::uint64_t source_id = 0;
constexpr std::uint64_t stopping_id = 1;

// As when the program has closed a descriptor of the library's.
[[noreturn]] void fail(const std::exception& failure) {
  abort_job(Diagnostic(0) << "aborting the job: cannot wait for the network: " << failure.what());
}

}  // namespace

DualSleep::DualSleep(EventCount& event_count, const os::FileDescriptor& source)
    : event_count_(event_count), source_(source) {
  guard_.add(source.get(), EPOLLONESHOT, source_id);
  guard_.add(stopping_.file().get(), EPOLLIN, stopping_id);
  const os::SignalBlock inherited;
  try {
    notifications_relay_ = std::thread(&DualSleep::relay_notifications, this);
    sources_relay_ = std::thread(&DualSleep::relay_source, this);
  } catch (...) {
    stop();
    throw;
  }
}

void DualSleep::stop() noexcept try {
  event_count_.bell().raise(relay_ends);
  stopping_.ring();
  if (notifications_relay_.joinable()) notifications_relay_.join();
  if (sources_relay_.joinable()) sources_relay_.join();
  notified_.ring();  // the relay may have ended before it passed the last notification on
} catch (const std::exception& failure) {
  fail(failure);
}

void DualSleep::sleep(EventCount::Ticket ticket, Duration limit) noexcept try {
  if (prefers_source_ && !source_has_sleeper_.exchange(true)) {
    sleep_on_source(ticket, limit);
    source_has_sleeper_ = false;
    return;
  }
  // If the guard has just gone off, its notification is still to come, and ends this sleep.
  if (!guard_is_set_.exchange(true)) {
    guard_.change(source_.get(), EPOLLIN | EPOLLONESHOT, source_id);
  }
  event_count_.sleep(ticket, limit);
} catch (const std::exception& failure) {
  fail(failure);
}

void DualSleep::sleep_on_source(EventCount::Ticket ticket, Duration limit) {
  std::array<pollfd, 2> both{{{source_.get(), POLLIN, 0}, {notified_.file().get(), POLLIN, 0}}};
  const timespec timeout = as_timespec(limit);
  if (event_count_.hang_bell(ticket) &&
      ppoll(both.data(), both.size(), limit == forever ? nullptr : &timeout, nullptr) < 0 &&
      errno != EINTR) {
    os::throw_errno("ppoll");
  }
  event_count_.take_bell_down();
  if (both[1].revents == 0) return;
  notified_.clear();
  prefers_source_ = both[0].revents != 0 || !event_count_.notified_since(ticket);
}

void DualSleep::relay_notifications() try {
  for (;;) {
    const std::uint32_t reasons = event_count_.bell().await(forever);
    if ((reasons & relay_ends) != 0) return;
    if (reasons != 0) notified_.ring();
  }
} catch (const std::exception& failure) {
  fail(failure);
}

void DualSleep::relay_source() try {
  for (std::array<epoll_event, 1> events{};;) {
    if (guard_.wait(events, -1).empty()) continue;
    if (events[0].data.u64 == stopping_id) return;
    prefers_source_ = true;
    guard_is_set_ = false;
    event_count_.notify();
  }
} catch (const std::exception& failure) {
  fail(failure);
}

}  // namespace mpsystem
