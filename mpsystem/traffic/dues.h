#pragma once

#include <optional>
#include <vector>

#include "mpsystem/base/thread_id.h"
#include "mpsystem/types.h"

namespace mpsystem {

// The events that `wait` owes to each thread, which no other thread's wait can take from it. In a
// job that is not concurrent, all threads count as thread 0.
class Dues {
 public:
  void owe_room(ThreadId thread);
  bool take_room(ThreadId thread);

  // A service's work is told to every thread once, since any of them may be the next to serve it.
  // `stamp` is 0 while there is none, and otherwise changes with each new piece.
  [[nodiscard]] bool is_untold(std::uint64_t stamp) const { return stamp != 0 && stamp != told_; }
  // For a stamp that is not 0.
  bool take_service_work(ThreadId thread, std::uint64_t stamp);

  // This thread's wait has timed out, so it may be asleep on the descriptor from now on.
  void note_poller(ThreadId thread) { account_of(thread).polls = true; }
  // If any such thread is owed an event, when the latest of those came.
  [[nodiscard]] std::optional<Duration> owed_to_poller_since(std::uint64_t stamp) const;

 private:
  struct Account {
    ThreadId thread = 0;
    std::optional<Duration> room_since{};
    std::uint64_t stamp_told = 0;
    bool polls = false;
  };

  Account& account_of(ThreadId thread);

  std::vector<Account> accounts_;
  std::uint64_t told_ = 0;  // the latest stamp that any thread was told of
  Duration told_at_{};
};

}  // namespace mpsystem
