#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <utility>

#include "mpsystem/types.h"

namespace mpsystem::shm {

// Chooses between a direct copy and the pool for one pair of PEs, by timing both. Either can be
// several times faster, depending on the processor and on whether the two cores share a cache,
// which changes as the PEs are moved. The receiver runs it, as only that sees a whole copy.
class CopyChooser {
 public:
  // Below the first, a stream is faster through the pool. From the second on, a message outgrows
  // the caches, and one copy beats two.
  static constexpr std::size_t least_size = std::size_t{64} << 10;
  static constexpr std::size_t always_direct = std::size_t{16} << 20;

  // The choice, a bit for each range of sizes, as the sender reads it.
  using Choice = std::atomic<std::uint32_t>;
  static bool wants_direct(const Choice& choice, std::size_t size) {
    if (!is_timed(size)) return size >= always_direct;
    return (choice.load(std::memory_order_relaxed) >> range_of(size) & 1) == 0;
  }
  static constexpr bool is_timed(std::size_t size) {
    return size >= least_size && size < always_direct;
  }

  explicit CopyChooser(Choice& choice) : choice_(choice) {}

  // A message has been received, which took `time`.
  void note(std::size_t size, bool was_direct, Duration time) {
    if (!is_timed(size) || was_direct != wants_direct(choice_, size)) return;
    Range& range = ranges_[range_of(size)];
    range.best =
        std::min(range.best, static_cast<double>(time.count()) / static_cast<double>(size));
    range.bytes += std::min(size, round_bytes / 3);
    if (range.bytes < round_bytes) return;

    const double best = std::exchange(range.best, none);
    range.bytes = 0;
    if (range.rounds_to_trial == 0) {
      range.rounds_to_trial = rounds_between_trials;
      if (best < range.usual) return;
    } else {
      range.usual = best;
      if (--range.rounds_to_trial > 0) return;
    }
    choice_.fetch_xor(1U << range_of(size), std::memory_order_relaxed);
  }

 private:
  // A round has three messages or more, and outlasts the pool's rotation. Only its best time
  // counts, as page faults and interruptions spoil the others.
  static constexpr std::size_t round_bytes = std::size_t{3} << 20;
  static constexpr unsigned rounds_between_trials = 128;
  static constexpr double none = 1e30;

  struct Range {
    double best = none;   // nanoseconds a byte, in this round
    double usual = none;  // in the last round before the trial
    std::size_t bytes = 0;
    unsigned rounds_to_trial = 2;  // 0 while the other way is being tried
  };

  static constexpr unsigned range_of(std::size_t size) {
    return static_cast<unsigned>(std::bit_width(size / least_size) - 1) / 2;
  }

  Choice& choice_;
  std::array<Range, 4> ranges_;
};

}  // namespace mpsystem::shm
