#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "mpsystem/wait/event_count.h"

namespace mpsystem {

// Lets a PE's caller and its helper thread take turns, and the helper park while it is not needed.
//
// Both are Dekker's protocol: store your own flag, then load the other's. The caller's side has no
// fence. The helper makes up for that with membarrier, which runs one on every thread of the
// process. Where the kernel refuses that, the caller fences after all. tests/model/handover.pml is
// the model. In a concurrent job, the caller is whichever thread holds the CallLock.
class Handover {
 public:
  // Where the caller is. `away` and `still_inside` say that it has not moved since observe.
  enum class Caller : std::uint8_t { away, left, inside, still_inside };

  // Quickest while the process has one thread. Call it before the first enter.
  void prepare();

  // The caller's side.
  void enter() {
    caller_.store(Caller::inside, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if ((helper_.load(std::memory_order_acquire) & (claimed | fenced | watched)) != 0) await_turn();
  }
  void leave() {
    caller_.store(Caller::left, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (has_work() && (helper_.load(std::memory_order_relaxed) & (parked | fenced)) != 0) unpark();
  }

  // Round a sleep between two steps of a call.
  void fall_asleep() { asleep_.store(true, std::memory_order_release); }
  void wake_up();

  // For whoever has the turn. Work is what would not arrive, or be noticed, without a further call.
  void note_work(bool any = true) { work_.store(any, std::memory_order_relaxed); }
  [[nodiscard]] bool has_work() const { return work_.load(std::memory_order_relaxed); }

  // From now on, leave asks for a helper. The caller may say so.
  void expect_helper() { helper_.fetch_or(parked); }

  // The helper's side.
  // Returns whether leave will say when it is next needed.
  bool park();
  Caller observe();
  bool claim() { return claim_if(false); }
  // As claim, but a caller that is asleep will do. Nothing that it was using may then be changed.
  bool claim_to_inspect() { return claim_if(true); }
  [[nodiscard]] bool caller_waits() const { return caller_.load() >= Caller::inside; }
  void release();
  void watch_for_entry() { helper_.fetch_or(watched); }

  // The caller runs these: when leave finds work and the helper parked, and at its first enter
  // after watch_for_entry.
  std::function<void()> on_unparked;
  std::function<void()> on_entry;

 private:
  static constexpr std::uint32_t claimed = 1;
  static constexpr std::uint32_t parked = 2;
  static constexpr std::uint32_t fenced = 4;
  static constexpr std::uint32_t watched = 8;

  bool claim_if(bool asleep_will_do);
  void await_turn();
  void await_release();
  void unpark();
  void fence_caller();

  std::atomic<Caller> caller_ = Caller::away;
  std::atomic<bool> work_ = false;
  std::atomic<std::uint32_t> helper_ = 0;
  std::atomic<bool> asleep_ = false;
  EventCount released_;
};

}  // namespace mpsystem
