// The event loop, and what only mprun needs of one.
#pragma once

#include <sys/signalfd.h>
#include <vector>
#include "mpsystem/os/event_loop.h"

namespace mpsystem::mprun {

using namespace std::chrono_literals;
using os::EventLoop;
using os::Timer;
using os::Watch;

// Ticks even while the loop's clock stands still. Ticks that a stopped process has missed are
// dropped, so counting them measures the time for which it was able to listen.
class Ticker {
 public:
  // An interval of zero never ticks.
  Ticker(EventLoop& loop, Duration interval, std::function<void()> on_tick);

 private:
  os::FileDescriptor file_;
  Watch watch_;
};

// From now on, they wait for a SignalWatch.
sigset_t block_signals(const std::vector<int>& signals);

class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, const sigset_t& blocked,
              std::function<void(const signalfd_siginfo&)> on_signal);

 private:
  os::FileDescriptor file_;
  Watch watch_;
};

}  // namespace mpsystem::mprun
