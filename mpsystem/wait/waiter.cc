#include "mpsystem/wait/waiter.h"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace mpsystem {
namespace {

using namespace std::chrono_literals;

// A spin outlasts the time that waking takes, or two PEs would put each other to sleep forever.
constexpr Duration spin_before_sleep = 100us;
constexpr Duration spin_before_nap = 250us;
constexpr Duration oversubscribed_spin = 2us;
// A neighbour's reply takes less, so it does not meet a look at the network.
constexpr Duration wait_before_thorough_polls = 2us;
constexpr Duration longest_courtesy = 50us;
constexpr unsigned vain_spins_to_stop = 2;
constexpr unsigned waits_per_trial = 32;
constexpr unsigned turns_for_a_reply = 64;
constexpr unsigned turns_per_clock_reading = 16;

}  // namespace

// A nap in proportion to the wait so far adds little to it. Doubling would drive every PE of a
// token ring to the longest nap. Waking every millisecond costs 2% of a virtual core, so the naps
// of a PE that has long been idle grow further.
Duration nap_after(Duration idle) {
  return std::max(std::clamp<Duration>(idle / 16, 1us, 1ms), std::min<Duration>(idle / 256, 4ms));
}

Pacing Pacing::on(EventCount& event_count, HostLoad load, bool must_poll) {
  const bool oversubscribed = load.pes > load.cores;
  return {.event_count = &event_count,
          .spin = must_poll ? spin_before_nap : spin_before_sleep,
          .load = std::move(load),
          .must_poll = must_poll,
          .eager_turns = oversubscribed || must_poll ? 0 : turns_for_a_reply};
}

template <typename Action>
void Waiter::without_turn(Action action) {
  if (pacing_.turn == nullptr || call_.name == nullptr) return action();
  pacing_.turn->give_up_for(call_.name, action);
}

// A thread that is only spinning lets those that have something to do go first.
void Waiter::give_way() {
  without_turn([this] {
    relax_cpu();
    if (call_.name == nullptr || !pacing_.turn->is_wanted()) return;
    free_turns_ = 0;
    const Duration until = clock_now() + longest_courtesy;
    while (pacing_.turn->is_wanted() && clock_now() < until) relax_cpu();
  });
}

bool Waiter::goes_on_spinning(Duration idle) {
  const HostLoad& load = pacing_.load;
  if (idle >= pacing_.spin) return false;
  if (idle < oversubscribed_spin) return true;
  if (pacing_.shares_core) return false;
  // Nothing shows whose core a sender over the network needs, so it goes by experience. Now and
  // then it tries again, or two PEs would keep each other asleep.
  if (pacing_.network >= 0 && pacing_.vain_spins % waits_per_trial >= vain_spins_to_stop)
    return false;
  if (load.pes <= load.cores) return true;
  if (ticket_ || !load.has_cores_for_all()) return false;
  without_turn([] { sched_yield(); });  // the awaited PE may have been woken on this very core
  return true;
}

bool Waiter::pause_by_clock() {
  if (pacing_.pulse != nullptr) pacing_.pulse->beat();
  const Duration now = clock_now();
  if (began_ == Duration::zero()) began_ = idle_since_ = now;
  const bool heeds_alarm = call_.name != nullptr && pacing_.alarm != forever;
  if (heeds_alarm && now >= pacing_.alarm) pacing_.on_alarm();
  if (now - began_ >= limit_) return false;

  if (std::exchange(pacing_.progressed, false)) {
    idle_since_ = now;
    disarm();
    if (pacing_.turn != nullptr) give_way();
    if (pacing_.spin > Duration::zero()) return true;
  }
  const Duration idle = now - idle_since_;
  if (goes_on_spinning(idle)) {
    free_turns_ = turns_per_clock_reading;
  } else if (!ticket_) {
    // The caller looks once more before the sleep, as EventCount requires.
    ticket_ = pacing_.event_count->arm();
  } else {
    Duration length = limit_ == forever ? forever : limit_ - (now - began_);
    if (pacing_.must_poll && !pacing_.sleep) length = std::min(length, nap_after(idle));
    if (heeds_alarm) length = std::min(length, pacing_.alarm - now);
    sleep(*ticket_, length);
  }
  pacing_.next_poll_is_thorough = idle >= std::min(wait_before_thorough_polls, pacing_.spin);
  return true;
}

void Waiter::sleep(EventCount::Ticket ticket, Duration limit) {
  const Pulse::Rest rest(pacing_.pulse);
  ++pacing_.sleeps;
  noted_ = call_.name != nullptr && pacing_.activity != nullptr;
  Handover* const handover = noted_ ? pacing_.handover : nullptr;
  if (noted_) pacing_.activity->note(call_, began_);
  if (handover != nullptr) handover->fall_asleep();
  const int core = sched_getcpu();
  without_turn([&] {
    return pacing_.sleep ? pacing_.sleep(ticket, limit) : pacing_.event_count->sleep(ticket, limit);
  });
  if (handover != nullptr) handover->wake_up();
  const Duration now = clock_now();
  was_vain_ = was_vain_ || now - idle_since_ > pacing_.spin;
  const bool notified = pacing_.event_count->notified_since(ticket);
  pacing_.shares_core = notified && pacing_.event_count->notifiers_core() == core;
  if (notified) {
    ticket_.reset();
    idle_since_ = now;
  }
}

void Waiter::conclude() {
  disarm();
  if (noted_) pacing_.activity->note({}, clock_now());
  if (limit_ > pacing_.spin) pacing_.vain_spins = was_vain_ ? pacing_.vain_spins + 1 : 0;
}

}  // namespace mpsystem
