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
    gathering,  // in a Gather's callback, which runs without the turn
    finished,
  };

  // Has the turn for as long as it lives, except where it gives that up.
  class Call {
   public:
    // For a job that is running.
    Call(Gate& gate, const char* name) : gate_(gate), quick_(gate.is_open()) {
      if (quick_) [[likely]] {
        gate.enter_quickly();
      } else {
        gate.enter(name, Phase::running, Phase::running);
      }
    }
    // For one in any phase from `first` to `last`.
    Call(Gate& gate, const char* name, Phase first, Phase last) : gate_(gate), quick_(false) {
      gate.enter(name, first, last);
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      if (quick_) [[likely]] {
        gate_.leave_quickly();
      } else {
        gate_.step_out();
      }
    }

   private:
    Gate& gate_;
    bool quick_;
  };

  // `pe` is for errors, and is 0 until the job has started.
  Gate(const Pe& pe, Heap& heap) : pe_(pe), heap_(heap) {}

  // Before start.
  void make_concurrent() { heap_.keeps_surplus = concurrent_ = true; }
  [[nodiscard]] bool is_concurrent() const { return concurrent_; }

  // The job is running, is not concurrent, and has no call in progress.
  [[nodiscard]] bool is_open() const {
    return process_.is_mark(open_.load(std::memory_order_relaxed));
  }

  // Runs `action`, which is never turned away. It has the turn if another thread could want that.
  template <typename Action>
  auto exclusively(Action action) {
    if (is_open()) {
      const Call call(*this, "");
      return action();
    }
    if (!concurrent_ || lock_.is_held_here() || process_.saw_fork()) return action();
    const Call call(*this, "", Phase::created, Phase::finished);
    return action();
  }

  [[nodiscard]] Phase phase() const { return phase_.load(); }
  // With the turn.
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

  void step_out() noexcept override;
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
  void enter(const char* name, Phase first, Phase last);
  void take_turn();
  [[nodiscard]] bool another_moved() const { return concurrent_ && mover_ != this_thread_id(); }
  [[nodiscard]] bool has_turn_here() const;

  // These two are atomic for signal handlers, and are used if the job is not concurrent. A quick
  // call only changes the first.
  std::atomic<unsigned> open_ = closed;  // or the process's mark
  std::atomic<bool> busy_ = false;
  bool concurrent_ = false;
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
