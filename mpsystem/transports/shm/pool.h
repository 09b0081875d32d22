// One sender's memory for bodies and loans, shared among all the peers that it addresses.
#pragma once

#include <functional>
#include <vector>

#include "mpsystem/transports/shm/ring.h"

namespace mpsystem::shm {

// What every PE sees of a pool. Space is counted in units, and a place is the number of one.
class PoolView {
 public:
  static constexpr std::size_t unit = 4096;

  // Receivers give space back on a lock-free stack, which the owner takes whole.
  struct Returned {
    std::uint32_t next;  // as `top`
    std::uint32_t units;
    std::uint32_t slot;  // of the receiver
  };

  // `top` is 0, or 1 more than a place. `returned` has an entry for each place.
  PoolView(std::atomic<std::uint32_t>& top, Returned* returned, Buffer bytes)
      : top_(top), returned_(returned), bytes_(bytes) {}

  static constexpr std::uint32_t units_for(std::size_t size) {
    return static_cast<std::uint32_t>((size + unit - 1) / unit);
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] std::byte* at(std::uint32_t place) const { return bytes_.data() + place * unit; }
  [[nodiscard]] std::uint32_t place_of(const std::byte* memory) const {
    return static_cast<std::uint32_t>(static_cast<std::size_t>(memory - bytes_.data()) / unit);
  }

  // For the receiver in `slot`, once it has finished reading.
  void give_back(std::size_t slot, Bytes memory) const;
  // Starts the cache misses of reading from `place` and of giving it back.
  void prefetch(std::uint32_t place) const {
    __builtin_prefetch(at(place));
    prefetch_to_write(&returned_[place]);
    prefetch_to_write(&top_);
  }

 protected:
  std::atomic<std::uint32_t>& top_;
  Returned* returned_;
  Buffer bytes_;
};

// The owner's side. A peer never gets more than stays free, so stalled readers leave some for the
// rest.
class Pool : public PoolView {
 public:
  // Allocation is next-fit within this much, and first-fit where that fails. So space has left the
  // reader's own cache before it is written again, which on Zen 4 is up to 3 times as fast, and
  // stays in the cache that they share.
  static constexpr std::size_t rotation = std::size_t{2} << 20;

  Pool(const PoolView& view, std::size_t slots);

  // Sizes are above 0.
  [[nodiscard]] bool can_allocate(std::size_t slot, std::size_t size) {
    const auto found = find(slot, units_for(size));  // which may move the end
    return found != free_.end();
  }
  // After can_allocate.
  std::byte* allocate(std::size_t slot, std::size_t size);
  // For space that no receiver has seen.
  void free(std::size_t slot, std::uint32_t place, std::uint32_t units);
  // The receiver now answers for this space.
  void note_sent(std::size_t slot, std::uint32_t place, std::uint32_t units) {
    sent_[place] = {static_cast<std::uint32_t>(slot), units};
  }
  // Frees what receivers have given back.
  void reclaim();
  // And what a dead one has not.
  void reclaim_from(std::size_t slot);

  // It has no space until this says no. A new life's may hold messages that are still borrowed.
  std::function<bool()> is_pinned;

 private:
  struct Extent {
    std::uint32_t place;
    std::uint32_t units;
  };

  struct Sent {
    std::uint32_t slot = 0;
    std::uint32_t units = 0;  // none if it has come back
  };

  std::vector<Extent>::iterator find(std::size_t slot, std::uint32_t units);

  std::vector<Extent> free_;  // in order, and never adjacent
  std::uint32_t free_units_;
  std::uint32_t cursor_ = 0;         // the end of the last allocation
  std::vector<std::uint32_t> held_;  // units, by slot
  std::vector<Sent> sent_;           // by place
};

}  // namespace mpsystem::shm
