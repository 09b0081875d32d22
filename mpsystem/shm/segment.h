// The layout of the memory that the PEs of one host share. It starts as zeros and needs no set-up,
// so a page costs nothing until it is used. A PE's slot is its place among those of its host.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "mpsystem/core/transport.h"
#include "mpsystem/shm/ring.h"

namespace mpsystem::shm {

inline constexpr std::size_t max_slots = 1024;

// What a PE watches, and the others write to.
struct alignas(line_pair) Mailbox {
  // The bits of `news`. Each is set after what it reports, and cleared before that is looked at.
  static constexpr std::uint32_t active_in(Lane lane) { return lane == Lane::data ? 1 : 2; }
  static constexpr std::uint32_t signalled = 4;
  static constexpr std::uint32_t sends_pending = 8;  // the owner's note to itself

  Bell bell;
  std::atomic<std::uint32_t> news;
  // A bit per slot whose ring may hold something. Writers set them, and the owner clears them.
  std::array<PerLane<std::atomic<std::uint64_t>>, max_slots / 64> active;
  // A worker's mailbox holds its signals in both directions, by kind; zero when there is none.
  std::array<std::atomic<std::uint64_t>, Signal::kind_count> signals;
};

class Segment {
 public:
  // Without a `ring_size`, rings shrink as their number grows.
  Segment(std::size_t slots, std::optional<std::size_t> ring_size);

  [[nodiscard]] std::size_t size() const { return rings_.system + pairs() * system_ring_size; }
  void place_at(std::byte* base) { base_ = base; }

  [[nodiscard]] Mailbox& mailbox(std::size_t slot) const;
  [[nodiscard]] RingControl& control(Lane lane, std::size_t from, std::size_t to) const;
  [[nodiscard]] Buffer ring(Lane lane, std::size_t from, std::size_t to) const;

 private:
  static constexpr std::size_t system_ring_size = RingView::min_capacity;

  [[nodiscard]] std::size_t pairs() const { return slots_ * (slots_ - 1); }
  [[nodiscard]] std::size_t pair(std::size_t from, std::size_t to) const {
    return from * (slots_ - 1) + (to < from ? to : to - 1);
  }

  std::size_t slots_;
  std::size_t data_ring_size_;
  PerLane<std::size_t> controls_;  // offsets
  PerLane<std::size_t> rings_;
  std::byte* base_ = nullptr;
};

}  // namespace mpsystem::shm
