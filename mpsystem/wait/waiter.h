#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "mpsystem/wait/activity.h"
#include "mpsystem/wait/event_count.h"
#include "mpsystem/wait/handover.h"
#include "mpsystem/wait/pulse.h"
#include "mpsystem/wait/turn.h"

namespace mpsystem {

inline Duration clock_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

// For what is timed at every message, where the system's clock would cost more than the rest. It
// may be twice too fast or too slow: the time-stamp counter runs at 1.5 to 5 GHz.
inline Duration rough_now() {
#if defined(__x86_64__)
  return Duration(__builtin_ia32_rdtsc() / 3);
#else
  return clock_now();
#endif
}

// For a deadline by clock_now.
inline Duration time_left_until(Duration deadline) {
  return deadline == forever ? forever : std::max(deadline - clock_now(), Duration::zero());
}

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

class News;

// How one PE waits.
struct Pacing {
  EventCount* event_count = nullptr;
  Duration spin{};
  HostLoad load{};
  // Something is awaited that cannot notify the event count, so every sleep is a short nap.
  bool must_poll = false;
  // How often a wait without a limit looks before it first pauses or reads the clock.
  unsigned eager_turns = 0;
  // Stands in for EventCount::sleep where the network can end a sleep too. It needs no naps.
  std::function<void(EventCount::Ticket, Duration)> sleep{};
  // Readable while that network has news, or -1.
  int network = -1;
  // In a job that survives its workers.
  News* news = nullptr;

  // About how long a collective waits for a PE before it asks that PE what it is doing.
  Duration patience = std::chrono::milliseconds(50);

  // The engine sets these, and each is null while it is not needed.
  Turn* turn = nullptr;  // of a concurrent job
  // For status lines. Without a Turn, a sleep lets the helper thread look in.
  Activity* activity = nullptr;
  Handover* handover = nullptr;
  Pulse* pulse = nullptr;  // in quit

  // The first pause of a call from this time on calls on_alarm, which must move it.
  Duration alarm = forever;
  std::function<void()> on_alarm{};

  // Set by whoever moves part of a message: more will follow soon, so the spin starts again.
  bool progressed = false;
  // Set by a wait that has gone on for a while, and taken by the next poll, as
  // PollRequest::thorough.
  bool next_poll_is_thorough = false;
  // The last sleep was ended from the core on which it began. Whoever did that could not run while
  // this PE was spinning there.
  bool shares_core = false;
  // How many waits in a row have outlasted a whole spin.
  unsigned vain_spins = 0;
  std::uint64_t sleeps = 0;

  // Whether another thread of a concurrent job is waiting for this one's call.
  [[nodiscard]] bool holds_others_up() const { return turn != nullptr && turn->is_wanted(); }

  static Pacing on(EventCount& event_count, HostLoad load, bool must_poll);
};

// One wait: `while (!ready()) waiter.pause();`. It spins, then sleeps. In a concurrent job, each
// pause gives up the turn, and throws Error if quit has begun meanwhile.
class Waiter {
 public:
  // A `call` without a name is a wait in the middle of a step, which keeps the turn.
  Waiter(Pacing& pacing, BlockedCall call, Duration limit = forever)
      : pacing_(pacing),
        call_(call),
        limit_(limit),
        eager_turns_(limit == forever ? pacing.eager_turns : 0) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (began_ != Duration::zero()) conclude();
  }

  // Returns false once the limit has passed.
  bool pause() {
    if (eager_turns_ > 0) {
      --eager_turns_;
      return true;
    }
    if (free_turns_ == 0) return pause_by_clock();
    --free_turns_;
    if (pacing_.turn == nullptr) {
      relax_cpu();
    } else {
      give_way();
    }
    return true;
  }

 private:
  bool pause_by_clock();
  void conclude();
  bool goes_on_spinning(Duration idle);
  template <typename Action>
  void without_turn(Action action);
  void give_way();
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
  bool noted_ = false;     // in the Activity
  bool was_vain_ = false;  // it has slept until a whole spin would have been over
};

}  // namespace mpsystem
