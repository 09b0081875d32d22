#include "tools/mprun/event_loop.h"

#include <sys/timerfd.h>
#include <csignal>

namespace mpsystem::mprun {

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
