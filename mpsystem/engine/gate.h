#pragma once

#include <atomic>

#include "mpsystem/os/process.h"
#include "mpsystem/traffic/heap.h"
#include "mpsystem/wait/call_lock.h"
#include "mpsystem/wait/handover.h"
#include "mpsystem/wait/turn.h"

namespace mpsystem {

// The way into a PE's state, and the one place that knows its phase. It lets in one call at a time,
// keeps the helper thread out meanwhile, and turns away a call that is out of order, from a forked
// child, or from a signal handler that has interrupted another.
class Gate final : public Turn {
 public:
  enum class Phase : std::uint8_t {
    created,
    started,
    syncing,
    running,
    quitting,
    gathering,  // in a Gather's callback
    finished,
  };

  // Has the turn for as long as it lives, except where it gives that up.
  class Call {
   public:
    // The job must be in a phase from `first` to `last`.
    Call(Gate& gate, const char* name, Phase first = Phase::running, Phase last = Phase::running)
        : gate_(gate) {
      gate.enter(name, first, last);
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { gate_.step_out(); }

   private:
    Gate& gate_;
  };

  // The same for the calls that a runtime makes millions of times a second, after is_open.
  class QuickCall {
   public:
    explicit QuickCall(Gate& gate) : gate_(gate) { gate.enter_quickly(); }
    QuickCall(const QuickCall&) = delete;
    QuickCall& operator=(const QuickCall&) = delete;
    ~QuickCall() { gate_.leave_quickly(); }

   private:
    Gate& gate_;
  };

  // `pe` is for errors, and is 0 until the job has started.
  Gate(const Pe& pe, Heap& heap) : pe_(pe), heap_(heap) {}

  // Before start.
  void make_concurrent() { heap_.keeps_surplus = concurrent_ = true; }
  void forbid_quick_calls() { allows_quick_calls_ = false; }
  [[nodiscard]] bool is_concurrent() const { return concurrent_; }

  // The job is running, is not concurrent, allows quick calls, and has no call in progress.
  [[nodiscard]] bool is_open() const {
    return process_.is_mark(open_.load(std::memory_order_relaxed));
  }

  // Runs `action` as a call to a running job, quickly if it can.
  template <typename Action>
  auto run(const char* name, Action action) {
    if (is_open()) {
      const QuickCall call(*this);
      return action();
    }
    const Call call(*this, name);
    return action();
  }

  // Runs `action`, which is never turned away. It has the turn if another thread could want that.
  template <typename Action>
  auto exclusively(Action action) {
    if (is_open()) {
      const QuickCall call(*this);
      return action();
    }
    const bool shared = concurrent_ || phase() == Phase::running;
    if (!shared || has_turn_here() || process_.saw_fork()) return action();
    const Call call(*this, "", Phase::created, Phase::finished);
    return action();
  }

  [[nodiscard]] Phase phase() const { return phase_.load(); }
  // With the turn, or as the thread in quit.
  void move_to(Phase phase);
  // Whether quit has begun on another thread.
  [[nodiscard]] bool another_quits() const { return phase() >= Phase::quitting && another_moved(); }
  // Without the turn. Returns whether the job has reached `goal` within `limit`, or its sync has
  // failed.
  bool await(Phase goal, Duration limit);
  // Whether the code that runs now has interrupted a call, or is called back by one.
  [[nodiscard]] bool is_within_call() const;
  [[noreturn]] void reject(const char* name) const;
  [[noreturn]] void abort_for_interruption(const char* name) const;

  // A job belongs to the process that starts it.
  void adopt_process() { process_ = {}; }
  [[nodiscard]] const os::Process& process() const { return process_; }
  Handover& handover() { return handover_; }

  void step_out() noexcept override {
    if (concurrent_) {
      const Heap::Surplus surplus = heap_.take_surplus();
      handover_.leave();
      lock_.unlock();
    } else {
      handover_.leave();
      open_.store(would_open() ? process_.mark() : closed, std::memory_order_release);
      busy_.store(false, std::memory_order_release);
    }
  }
  void step_in(const char* call) override;
  [[nodiscard]] bool is_wanted() const override { return lock_.is_wanted(); }

 private:
  static constexpr unsigned closed = os::Process::no_mark;

  void enter_quickly() {
    open_.store(closed, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    handover_.enter();
  }
  void leave_quickly() {
    handover_.leave();
    open_.store(process_.mark(), std::memory_order_release);
  }
  void enter(const char* name, Phase first, Phase last) {
    if (process_.saw_fork() || has_turn_here()) [[unlikely]]
      turn_away(name);
    take_turn();
    if (const Phase now = phase(); now < first || now > last) [[unlikely]]
      enter_out_of_phase(name, first, last);
  }
  void turn_away(const char* name) const;
  void enter_out_of_phase(const char* name, Phase first, Phase last);
  void take_turn() {
    if (concurrent_) {
      lock_.lock();
    } else {
      busy_.store(true, std::memory_order_relaxed);
      open_.store(closed, std::memory_order_relaxed);
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    handover_.enter();
  }
  [[nodiscard]] bool would_open() const { return allows_quick_calls_ && phase() == Phase::running; }
  [[nodiscard]] bool another_moved() const { return concurrent_ && mover_ != this_thread_id(); }
  [[nodiscard]] bool has_turn_here() const {
    if (concurrent_) return lock_.is_held_here();
    return busy_.load() || (open_.load() == closed && would_open());
  }

  // These two are atomic for signal handlers, and are used if the job is not concurrent. A quick
  // call only changes the first.
  std::atomic<unsigned> open_ = closed;  // or the process's mark
  std::atomic<bool> busy_ = false;
  bool concurrent_ = false;
  bool allows_quick_calls_ = true;
  std::atomic<Phase> phase_ = Phase::created;
  os::Process process_;
  Handover handover_;
  CallLock lock_;
  std::atomic<ThreadId> mover_ = 0;  // it set the phase, after this
  EventCount moved_;
  const Pe& pe_;
  Heap& heap_;
};

}  // namespace mpsystem
