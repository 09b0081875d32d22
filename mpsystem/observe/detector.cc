#include "mpsystem/observe/detector.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/os/signal_block.h"
#include "mpsystem/work/cpu_meter.h"

namespace mpsystem::observe {
namespace {

using namespace std::chrono_literals;

constexpr Duration interval = 10ms;
// The timers of a runtime and of MPI take less than this part of an idle process's time.
constexpr int noise_divisor = 20;

}  // namespace

Detector::Detector(Verdict on_verdict) : on_verdict_(std::move(on_verdict)) {
  const os::SignalBlock inherited;
  thread_ = std::thread(&Detector::run, this);
}

Detector::~Detector() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_asked_.notify_one();
  thread_.join();
}

void Detector::begin_wait() {
  clockid_t clock = 0;
  if (pthread_getcpuclockid(pthread_self(), &clock) != 0) return;
  const std::lock_guard lock(mutex_);
  waiters_.push_back({std::this_thread::get_id(), clock, work::cpu_time(clock)});
}

void Detector::end_wait() {
  const std::lock_guard lock(mutex_);
  const auto waiter = std::ranges::find(waiters_, std::this_thread::get_id(), &Waiter::thread);
  if (waiter == waiters_.end()) return;
  count_spinning(*waiter);
  waiters_.erase(waiter);
}

void Detector::count_spinning(Waiter& waiter) {
  const Duration now = std::max(work::cpu_time(waiter.clock), waiter.counted);
  spun_ += now - std::exchange(waiter.counted, now);
}

Duration Detector::take_spinning() {
  const std::lock_guard lock(mutex_);
  for (Waiter& waiter : waiters_) count_spinning(waiter);
  return std::exchange(spun_, {});
}

// Returns whether to go on.
bool Detector::sleep() {
  std::unique_lock lock(mutex_);
  return !stop_asked_.wait_for(lock, interval, [this] { return stopping_; });
}

// An interval is all work or none. What that rounds off is carried over, so the total is right.
void Detector::run() try {
  work::CpuMeter meter;
  Duration unshown{};
  for (Time since = read_clock(); sleep(); since = read_clock()) {
    const Duration spun = take_spinning();
    const auto [elapsed, ran, queued] = meter.read();
    if (const Duration wanted = ran - spun + queued; wanted >= elapsed / noise_divisor) {
      // The kernel reports late, so some excess is due. Threads that ran side by side add none.
      unshown = std::max(unshown, std::min(unshown + wanted, elapsed + interval + queued));
    }
    const bool working = unshown >= elapsed / 2;
    if (working) unshown -= elapsed;
    on_verdict_(working, since);
  }
} catch (const std::exception& failure) {
  (Diagnostic(0) << "warning: work is no longer detected: " << failure.what()).print();
}

}  // namespace mpsystem::observe
