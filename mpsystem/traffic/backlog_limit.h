#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "mpsystem/base/assert.h"
#include "mpsystem/types.h"

namespace mpsystem {

// Counts the memory of messages that have left their senders' flow control and are still unread.
// Nothing else keeps those from growing until the kernel kills the PE.
class BacklogLimit {
 public:
  // `setting` is MPSYSTEM_BACKLOG_LIMIT.
  BacklogLimit(const JobInfo& info, std::optional<std::size_t> setting);

  void add(Pe sender, std::size_t bytes) {
    by_sender_[sender] += bytes;
    total_ += bytes;
  }
  // If the limit had been passed, the bytes still count, and it throws.
  void add_or_fail(Pe sender, std::size_t bytes) {
    const bool passed = is_passed();
    add(sender, bytes);
    if (passed) fail();
  }
  void remove(Pe sender, std::size_t bytes) {
    MPSYSTEM_AUDIT(bytes <= by_sender_[sender]);
    by_sender_[sender] -= bytes;
    total_ -= bytes;
    safe_up_to_ = std::min(safe_up_to_, total_ + step_);
  }

  // Ask before adding, so that one message of any size fits.
  [[nodiscard]] bool is_passed() { return total_ > safe_up_to_ && is_passed_in_full(); }
  // After is_passed has said yes. Throws Shortage, which names the senders.
  [[noreturn]] void fail() const;

 private:
  bool is_passed_in_full();

  const JobInfo& info_;
  std::optional<std::size_t> limit_;  // the default is read once a backlog has begun to grow
  // With the default, several PEs of a host could still use up its memory together. Past this
  // share, a PE looks at what is left after each step of growth.
  std::size_t fair_share_ = SIZE_MAX;
  std::size_t step_ = std::size_t{1} << 20;
  std::size_t safe_up_to_ = 0;
  std::size_t total_ = 0;
  std::vector<std::size_t> by_sender_;  // by PE number
};

}  // namespace mpsystem
