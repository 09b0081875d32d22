#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include "mpsystem/types.h"

namespace mpsystem {

inline timespec as_timespec(Duration time) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(time);
  return {.tv_sec = seconds.count(), .tv_nsec = (time - seconds).count()};
}

// Reasons for one thread to wake, which it takes all at once. All zero bytes is a valid EventFlags.
class EventFlags {
 public:
  // Safe in a signal handler.
  void raise(std::uint32_t reason) noexcept;
  // As for EventCount::notify_regardless.
  void raise_regardless(std::uint32_t reason) noexcept;
  // Returns the reasons, which are none after `limit` or a signal.
  std::uint32_t await(Duration limit) noexcept;

  // The same two, for a thread that sleeps on something else. The first says whether to wake it.
  [[nodiscard]] bool add(std::uint32_t reason) noexcept { return reasons_.fetch_or(reason) == 0; }
  std::uint32_t take() noexcept { return reasons_.exchange(0); }
  [[nodiscard]] bool has(std::uint32_t reason) const { return (reasons_.load() & reason) != 0; }

 private:
  std::atomic<std::uint32_t> reasons_{0};
};

// What a PE's threads sleep on and any thread or process notifies. All zero bytes is a
// valid EventCount.
//
// A sleeper arms it, looks once more for work, then sleeps. A notifier publishes work, then
// notifies. All four steps must be sequentially consistent: then the sleeper sees the work, or the
// notifier sees it armed.
class EventCount {
 public:
  using Ticket = std::uint32_t;

  Ticket arm();
  // Spares the next notifier a system call, unless another sleeper needs it.
  void disarm(Ticket ticket);
  [[nodiscard]] bool notified_since(Ticket ticket) const {
    return ticket_of(word_.load()) != ticket;
  }
  // Returns when notified, after `limit`, or early on a signal.
  void sleep(Ticket ticket, Duration limit) noexcept;

  // A wait that neither spins nor ends at any limit.
  template <typename Condition>
  void sleep_until(Condition done) {
    while (!done()) {
      const Ticket ticket = arm();
      if (!done()) sleep(ticket, forever);
    }
  }

  // As arm, for a PE that sleeps on its descriptor: the next notification raises `notified` on the
  // relay. Returns whether that is new.
  bool watch() { return (word_.fetch_or(watched_bit) & watched_bit) == 0; }
  [[nodiscard]] bool watched() const { return (word_.load() & watched_bit) != 0; }
  EventFlags& relay() { return relay_; }
  static constexpr std::uint32_t notified = 1;

  // For one sleeper at a time, which has armed it and will sleep on something else: until the bell
  // is taken down, a notification also raises `notified` on it. Fails if one has come already.
  bool hang_bell(Ticket ticket) { return ticket_of(word_.fetch_or(bell_bit)) == ticket; }
  void take_bell_down() { word_.fetch_and(~bell_bit); }
  EventFlags& bell() { return bell_; }

  // Where the last notification that found it awaited was made, as sched_getcpu gives it.
  [[nodiscard]] int notifiers_core() const {
    return notifiers_core_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] bool awaited() const { return (word_.load() & (armed_bit | watched_bit)) != 0; }

  // Safe in a signal handler.
  void notify() noexcept {
    if (awaited()) wake_sleepers();
  }
  // As notify, and also wakes those whom a notifier that died half way has left asleep.
  void notify_regardless() noexcept;

 private:
  // Above these, the word counts the notifications that found it awaited.
  static constexpr std::uint32_t armed_bit = 1;
  static constexpr std::uint32_t shared_bit = 2;  // armed more than once
  static constexpr std::uint32_t watched_bit = 4;
  static constexpr std::uint32_t bell_bit = 8;
  static constexpr std::uint32_t one_notification = 16;

  static Ticket ticket_of(std::uint32_t word) { return word & -one_notification; }
  void wake_sleepers() noexcept;

  std::atomic<std::uint32_t> word_{0};
  EventFlags relay_;
  EventFlags bell_;
  std::atomic<int> notifiers_core_{0};  // only a hint
};

}  // namespace mpsystem
