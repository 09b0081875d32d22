#include "mpsystem/wait/event_count.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <ctime>

#include "mpsystem/base/diagnostic.h"

namespace mpsystem {
namespace {

void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, Duration limit) {
  const timespec timeout = as_timespec(limit);
  if (syscall(SYS_futex, &word, FUTEX_WAIT, expected, limit == forever ? nullptr : &timeout) != 0 &&
      errno != EAGAIN && errno != EINTR && errno != ETIMEDOUT) {
    abort_job(Diagnostic(0) << "futex wait failed with errno " << errno);
  }
}

void futex_wake(std::atomic<std::uint32_t>& word) {
  if (syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX) < 0) {
    abort_job(Diagnostic(0) << "futex wake failed with errno " << errno);
  }
}

}  // namespace

void EventFlags::raise(std::uint32_t reason) noexcept {
  if (add(reason)) futex_wake(reasons_);
}

void EventFlags::raise_regardless(std::uint32_t reason) noexcept {
  reasons_.fetch_or(reason);
  futex_wake(reasons_);
}

std::uint32_t EventFlags::await(Duration limit) noexcept {
  if (reasons_.load() == 0) futex_wait(reasons_, 0, limit);
  return take();
}

EventCount::Ticket EventCount::arm() {
  std::uint32_t word = word_.load();
  while (!word_.compare_exchange_weak(word,
                                      word | ((word & armed_bit) != 0 ? shared_bit : armed_bit))) {
  }
  return ticket_of(word);
}

void EventCount::disarm(Ticket ticket) {
  std::uint32_t word = word_.load();
  if ((word & ~(watched_bit | bell_bit)) == (ticket | armed_bit)) {
    word_.compare_exchange_strong(word, word & ~armed_bit);
  }
}

void EventCount::sleep(Ticket ticket, Duration limit) noexcept {
  const std::uint32_t word = word_.load();
  if (ticket_of(word) == ticket) futex_wait(word_, word, limit);
}

void EventCount::notify_regardless() noexcept {
  notify();
  futex_wake(word_);
  bell_.raise_regardless(notified);
  relay_.raise_regardless(notified);
}

void EventCount::wake_sleepers() noexcept {
  std::uint32_t word = word_.load();
  do {
    if ((word & (armed_bit | watched_bit)) == 0) return;
    notifiers_core_.store(sched_getcpu(), std::memory_order_relaxed);
  } while (!word_.compare_exchange_weak(word, ticket_of(word) + one_notification));
  if ((word & bell_bit) != 0) bell_.raise(notified);
  if ((word & armed_bit) != 0) futex_wake(word_);
  if ((word & watched_bit) != 0) relay_.raise(notified);
}

}  // namespace mpsystem
