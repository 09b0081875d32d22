#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "mpsystem/os/process.h"
#include "mpsystem/os/signal_block.h"
#include "mpsystem/types.h"
#include "mpsystem/work/name.h"

namespace mpsystem::work {

// What tells working from idle. It only ever moves down this list.
enum class Judge : std::uint32_t { waits, runtime, cpu_time };

struct State {
  Judge judge = Judge::waits;
  bool busy = false;  // by the runtime's word

  bool operator==(const State&) const = default;
};

struct OpenSpan {
  Duration begin{};  // on the steady clock
  Name name;
};

// It is called under the ledger's lock. No two open spans have the same slot, and slots are small.
class Listener {
 public:
  virtual void state_changed(State state) noexcept = 0;
  virtual void span_began(std::size_t slot, const OpenSpan& span) noexcept = 0;
  virtual void span_ended(std::size_t slot, const OpenSpan& span, bool finished) noexcept = 0;

 protected:
  ~Listener() = default;
};

// What a runtime has said through work.h. Any thread may call. In a forked child, where the lock's
// holder may not exist, it does nothing and holds nothing.
class Ledger {
 public:
  // That of every PE that is a process. It is never destroyed, since threads may outlast exit.
  static Ledger& of_process();
  // For a job that is starting: a forked child gets a ledger of its own.
  static void adopt_process();

  void begin_work();
  void end_work();
  void detect_work();
  // Gives 0, which is no span, if memory is short.
  std::uint64_t begin_span(std::string_view name);
  void end_span(std::uint64_t id);

  [[nodiscard]] State state() const;
  [[nodiscard]] std::vector<OpenSpan> open_spans() const;

  // To a listener, the open spans begin as it is added, and end unfinished as it is removed.
  void add(Listener& listener);
  void remove(Listener& listener);

 private:
  // False in a forked child. Once there is a listener, quit needs this lock and the listener's own.
  // A signal's handler may quit, so none then runs on the thread that holds them.
  class Lock {
   public:
    explicit Lock(const Ledger& ledger);
    explicit operator bool() const { return lock_.owns_lock(); }

   private:
    std::optional<os::SignalBlock> signals_;
    std::unique_lock<std::mutex> lock_;
  };

  struct Slot {
    std::uint64_t id = 0;  // 0 while it is free; its lower half is the slot's index
    OpenSpan span;
  };

  void update(Judge at_least);

  os::Process process_;
  std::atomic<bool> listened_to_ = false;
  mutable std::mutex mutex_;
  State state_;
  std::uint64_t workers_ = 0;
  std::uint32_t serial_ = 0;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_slots_;  // a heap with the lowest on top, and room for all
  std::vector<Listener*> listeners_;
};

}  // namespace mpsystem::work
