#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "mpsystem/core/activity.h"
#include "mpsystem/core/event_count.h"
#include "mpsystem/core/handover.h"
#include "mpsystem/core/pulse.h"

namespace mpsystem {

inline Duration clock_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// How long to sleep between looks at something that cannot notify.
Duration nap_after(Duration idle);

// The PEs of one host, and the cores that they may use.
struct HostLoad {
  std::size_t pes = 1;
  std::size_t cores = 1;
  // Whether no more than this many of them are awake. Null where that cannot be known.
  std::function<bool(std::size_t)> at_most_awake{};

  // If not, a spinning PE keeps another from working.
  [[nodiscard]] bool has_cores_for_all() const {
    return pes <= cores || (at_most_awake && at_most_awake(cores));
  }
};

// How one PE waits.
struct Pacing {
  EventCount* event_count = nullptr;
  Duration spin{};
  HostLoad load{};
  // Something is awaited that cannot notify the event count, so every sleep is a short nap.
  bool must_poll = false;
  // How often a wait without a limit looks before it first pauses or reads the clock.
  unsigned eager_turns = 0;
  // Stands in for EventCount::sleep on a user's backend or a simulated network. It needs no naps.
  std::function<void(Duration)> sleep{};
  // For the monitor, if there is one. The second is null for a wait that does not hold the turn.
  Activity* activity = nullptr;
  Handover* handover = nullptr;
  Pulse* pulse = nullptr;  // null for a wait that does not hold the turn

  // Set by whoever moves part of a message: more will follow soon, so the spin starts again.
  bool progressed = false;
  std::uint64_t sleeps = 0;

  static Pacing on(EventCount& event_count, HostLoad load, bool must_poll);
};

// One wait: `while (!ready()) waiter.pause();`. It spins, then sleeps.
class Waiter {
 public:
  // A `call` without a name is a wait in the middle of a step, where the monitor may not look.
  Waiter(Pacing& pacing, BlockedCall call, Duration limit = forever)
      : pacing_(pacing),
        call_(call),
        limit_(limit),
        eager_turns_(limit == forever ? pacing.eager_turns : 0) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    disarm();
    if (noted_) pacing_.activity->note({}, clock_now());
  }

  // The next pause may sleep, so the look before it must not be skipped.
  [[nodiscard]] bool armed() const { return ticket_.has_value(); }

  // Returns false once the limit has passed.
  bool pause() {
    if (eager_turns_ > 0) {
      --eager_turns_;
      return true;
    }
    if (free_turns_ == 0) return pause_by_clock();
    --free_turns_;
    relax_cpu();
    return true;
  }

 private:
  bool pause_by_clock();
  [[nodiscard]] bool goes_on_spinning(Duration idle) const;
  void sleep(EventCount::Ticket ticket, Duration limit);
  void disarm() {
    if (ticket_) pacing_.event_count->disarm(*ticket_);
    ticket_.reset();
  }

  Pacing& pacing_;
  BlockedCall call_;
  Duration limit_;
  Duration began_{};
  Duration idle_since_{};
  unsigned eager_turns_;
  unsigned free_turns_ = 0;  // until the clock is next read
  std::optional<EventCount::Ticket> ticket_;
  bool noted_ = false;  // in the Activity
};

}  // namespace mpsystem
