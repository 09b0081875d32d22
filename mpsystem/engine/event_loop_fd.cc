#include "mpsystem/engine/event_loop_fd.h"

#include <sys/eventfd.h>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/os/signal_block.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem {
namespace {

constexpr Duration length_of_reminder = std::chrono::milliseconds(1);

// For the relay, beside EventCount::notified.
constexpr std::uint32_t rescheduled = 2;
constexpr std::uint32_t relay_ends = 4;

}  // namespace

EventLoopFd::EventLoopFd(EventCount& event_count, int network)
    : event_count_(event_count),
      fd_(os::checked(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {
  if (network >= 0) {
    with_network_.emplace();
    for (const int each : {fd_.get(), network}) with_network_->add(each, EPOLLIN, 0);
  }
  const os::SignalBlock inherited;
  thread_ = std::thread(&EventLoopFd::relay, this);
}

void EventLoopFd::stay_readable() noexcept {
  if (!thread_.joinable()) return;
  event_count_.relay().raise(relay_ends);
  thread_.join();
  make_readable();
}

void EventLoopFd::relay() {
  for (;;) {
    Duration due = next_reminder_;
    const std::uint32_t reasons = event_count_.relay().await(time_left_until(due));
    if ((reasons & relay_ends) != 0) return;
    if ((reasons & EventCount::notified) != 0) make_readable();
    if (due != forever && clock_now() >= due &&
        next_reminder_.compare_exchange_strong(due, forever)) {
      make_readable();
    }
  }
}

bool EventLoopFd::watch(std::optional<Duration> owed_since, Duration alarm) {
  if (!owed_since) drain();  // before the relay can write
  const Duration next = std::min(owed_since ? remind(*owed_since) : forever, alarm);
  if (next != next_reminder_.load(std::memory_order_relaxed)) {
    next_reminder_ = next;
    if (next != forever) event_count_.relay().raise(rescheduled);
  }
  return event_count_.watch();
}

// The thread that is owed an event may be asleep in poll, and must find this readable when it gets
// a core. Or it may have gone for good, and then the other pollers must not spin. Nothing tells the
// two apart, so this stays readable for a moment, again and again, with pauses that double.
// Returns when the next such moment is due.
Duration EventLoopFd::remind(Duration owed_since) {
  const Duration now = clock_now();
  const Duration next = reminded_at_ + (reminded_at_ - owed_since) + 2 * length_of_reminder;
  if (owed_since > reminded_at_ || now >= next) reminded_at_ = now;
  if (now - reminded_at_ < length_of_reminder) {
    make_readable();
    return forever;
  }
  drain();
  return next;
}

void EventLoopFd::make_readable() {
  ++written_;
  if (eventfd_write(fd_.get(), 1) != 0) {
    abort_job(Diagnostic(0) << "the job's descriptor has been closed");
  }
}

void EventLoopFd::drain() {
  eventfd_t count = 0;
  // It fails if the write is still to come, or the runtime has read the descriptor itself.
  if (drained_ != written_ && eventfd_read(fd_.get(), &count) == 0) drained_ += count;
}

}  // namespace mpsystem
