#pragma once

#include <array>
#include <atomic>
#include <string>

#include "mpsystem/engine/backend.h"
#include "mpsystem/os/cores.h"

namespace mpsystem {

// The collectives of start and quit, for PEs that share memory. They use size_for bytes of it,
// which start as zeros. A member that dies is mprun's to notice.
class Meeting {
 public:
  using Text = std::array<char, 512>;

  // Written before a barrier, and read by the others after it.
  struct Member {
    os::Cores cores;
    Text settings;
    std::array<Text, 2> complaints;  // one for each step of start
  };

  static std::size_t size_for(int count);

  Meeting(std::byte* memory, int rank, int count) : memory_(memory), rank_(rank), count_(count) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] Member& member(int rank) const { return slot(rank).member; }

  // So that not every member need read every other's.
  struct Minutes {
    os::Cores cores;  // rank 0 adds them up
    std::array<std::atomic<bool>, 2> has_complaint;
  };
  [[nodiscard]] Minutes& minutes() const { return shared().minutes; }

  void barrier();

  // As Backend's, but this says whether it was the last to begin. From here on a member is known by
  // its PE number.
  [[nodiscard]] bool begin_tally(std::span<const Tally> for_each_pe);
  [[nodiscard]] std::optional<Tally> test_tally(Pe self) const;
  void gather(Pe self, Bytes blob, const std::function<void(Pe, Bytes)>& consume);

 private:
  struct Slot {
    Member member;
    EventCount event_count;
    std::atomic<std::uint64_t> frames;
    std::atomic<std::uint64_t> status;
  };

  struct Shared {
    Minutes minutes;
    std::atomic<std::uint64_t> arrivals;
    EventCount arrived;
    std::atomic<int> tallied;

    // A blob passes in pieces. Whoever has the turn owns the rest.
    std::atomic<Pe> turn;
    std::uint64_t blob_size;
    std::array<std::byte, 256 << 10> piece;
  };

  [[nodiscard]] Shared& shared() const { return *reinterpret_cast<Shared*>(memory_); }
  [[nodiscard]] Slot& slot(int index) const {
    return reinterpret_cast<Slot*>(memory_ + sizeof(Shared))[index];
  }
  [[nodiscard]] Slot& slot_of(Pe pe) const { return slot(static_cast<int>(pe - 1)); }
  void pass_turn(Pe to);
  void await_turn(Pe self);

  std::byte* memory_;
  int rank_;
  int count_;
};

}  // namespace mpsystem
