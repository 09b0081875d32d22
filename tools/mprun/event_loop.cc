#include "tools/mprun/event_loop.h"

#include <sys/timerfd.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <span>

namespace mpsystem::mprun {

EventLoop::EventLoop() : epoll_(os::checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create")) {}

Duration EventLoop::now() const {
  return stopped_at_.value_or(std::chrono::steady_clock::now().time_since_epoch() - uncounted_);
}

void EventLoop::stop_clock() { stopped_at_ = now(); }

void EventLoop::restart_clock() {
  const Duration stopped_at = now();
  stopped_at_.reset();
  uncounted_ += now() - stopped_at;
}

bool EventLoop::run_until(const std::function<bool()>& done, Duration limit) {
  const Duration deadline = limit == forever ? forever : now() + limit;
  while (!done()) {
    if (now() >= deadline) return false;
    turn(deadline);
  }
  return true;
}

void EventLoop::turn(Duration deadline) {
  for (const Timer* timer : timers_) deadline = std::min(deadline, timer->due_);
  int limit = -1;
  if (deadline != forever && !stopped_at_) {
    const Duration left = std::clamp<Duration>(deadline - now(), 0s, 1h);
    limit = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }
  std::array<epoll_event, 64> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), limit);
  if (count < 0 && errno == EINTR) return;
  os::checked(count, "epoll_wait");
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
    const std::uint64_t id = event.data.u64;
    const auto found = callbacks_.find(id);
    if (found != callbacks_.end()) std::function(found->second)();  // a copy, in case it is erased
  }
  for (Timer* timer : timers_) {
    if (timer->due_ > now()) continue;
    timer->cancel();
    timer->on_due_();
  }
}

Watch::Watch(EventLoop& loop, const os::FileDescriptor& file, std::uint32_t events,
             std::function<void()> on_ready)
    : loop_(loop), file_(file.get()), events_(events), id_(loop.next_id_++) {
  control(EPOLL_CTL_ADD);
  loop.callbacks_.emplace(id_, std::move(on_ready));
}

Watch::~Watch() {
  epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, file_, nullptr);  // it cannot fail on what was added
  loop_.callbacks_.erase(id_);
}

void Watch::await(std::uint32_t events) {
  if (std::exchange(events_, events) != events) control(EPOLL_CTL_MOD);
}

void Watch::control(int operation) {
  epoll_event event{.events = events_, .data = {.u64 = id_}};
  os::checked(epoll_ctl(loop_.epoll_.get(), operation, file_, &event), "epoll_ctl");
}

Timer::Timer(EventLoop& loop, std::function<void()> on_due)
    : loop_(loop), on_due_(std::move(on_due)) {
  loop.timers_.push_back(this);
}

Ticker::Ticker(EventLoop& loop, Duration interval, std::function<void()> on_tick)
    : file_(os::checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd")),
      watch_(loop, file_, EPOLLIN, [this, on_tick = std::move(on_tick)] {
        std::uint64_t ticks = 0;
        if (read(file_.get(), &ticks, sizeof ticks) == sizeof ticks) on_tick();
      }) {
  const timespec each{interval / 1s, (interval % 1s) / 1ns};
  const itimerspec times{each, each};
  os::checked(timerfd_settime(file_.get(), 0, &times, nullptr), "timerfd_settime");
}

sigset_t block_signals(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  os::checked(sigprocmask(SIG_BLOCK, &set, nullptr), "sigprocmask");
  return set;
}

SignalWatch::SignalWatch(EventLoop& loop, const sigset_t& blocked,
                         std::function<void(const signalfd_siginfo&)> on_signal)
    : file_(os::checked(signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd")),
      watch_(loop, file_, EPOLLIN, [this, on_signal = std::move(on_signal)] {
        signalfd_siginfo info{};
        if (read(file_.get(), &info, sizeof info) == sizeof info) on_signal(info);
      }) {}

}  // namespace mpsystem::mprun
