#include "tests/harness/ticker.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace mpsystem::testing {
namespace {

std::atomic<unsigned> tick_count;

}  // namespace

Ticker::Ticker() {
  struct sigaction action = {};
  action.sa_handler = [](int) { tick_count.fetch_add(1, std::memory_order_relaxed); };
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGALRM;
  event._sigev_un._tid = gettid();
  const timespec millisecond{.tv_sec = 0, .tv_nsec = 1'000'000};
  const itimerspec period{.it_interval = millisecond, .it_value = millisecond};
  if (sigaction(SIGALRM, &action, nullptr) != 0 ||
      timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0 ||
      timer_settime(timer_, 0, &period, nullptr) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start a timer");
  }
}

Ticker::~Ticker() { timer_delete(timer_); }

unsigned Ticker::ticks() { return tick_count; }

}  // namespace mpsystem::testing
