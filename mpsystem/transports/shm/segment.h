// The layout of the memory that the PEs of one host share. It starts as zeros and needs no set-up,
// so a page costs nothing until it is used. A PE's slot is its place among those of its host.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "mpsystem/base/opcodes.h"
#include "mpsystem/base/pe_number.h"
#include "mpsystem/base/pe_set.h"
#include "mpsystem/transports/shm/body.h"
#include "mpsystem/transports/shm/pool.h"
#include "mpsystem/transports/shm/remote_memory.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::shm {

inline constexpr std::size_t max_slots = max_pes_on_one_host;

// What a PE watches, and the others write to.
struct alignas(line_pair) ControlBlock {
  // The bits of `news`. Each is set after what it reports, and cleared before that is looked at.
  static constexpr std::uint32_t active_in(Lane lane) { return lane == Lane::data ? 1 : 2; }
  static constexpr std::uint32_t cued = 4;
  static constexpr std::uint32_t sends_pending = 8;  // the owner's note to itself

  // A system message or a cue may be waiting.
  [[nodiscard]] bool has_system_news() const {
    return (news.load() & (active_in(Lane::system) | cued)) != 0;
  }

  EventCount event_count;
  std::atomic<std::uint32_t> news;
  // A bit per slot whose ring may hold something. Writers set them, and the owner clears them.
  std::array<PerLane<std::atomic<std::uint64_t>>, max_slots / 64> active;
  // A worker's control block holds its cues in both directions, by kind; zero when there is
  // none.
  std::array<std::atomic<std::uint64_t>, Cue::kind_count> cues;
  // A bit per slot that has left a cue for the owner.
  std::array<std::atomic<std::uint64_t>, max_slots / 64> cued_by;

  // The owner's life is over if the second has passed the first. Survivors raise the second.
  std::atomic<std::uint32_t> incarnation;
  std::atomic<std::uint32_t> lives_lost;

  // The owner is inside the send of a large message, so it is at work on that and not reading.
  alignas(line_pair) std::atomic<bool> sending;
  Identity identity;  // written before sync

  alignas(line_pair) std::atomic<std::uint32_t> pool_top;  // for PoolView
};

class Segment {
 public:
  // Without a `ring_size`, rings and pools shrink as their number grows.
  Segment(std::size_t slots, std::optional<std::size_t> ring_size);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t slots() const { return slots_; }
  void place_at(std::byte* base) { base_ = base; }

  // How many bytes of bodies one PE may have unread at another.
  [[nodiscard]] std::size_t window() const { return window_; }

  [[nodiscard]] ControlBlock& control_block(std::size_t slot) const {
    return array<ControlBlock>(0)[slot];
  }
  [[nodiscard]] BodyControl& bodies(std::size_t from, std::size_t to) const {
    return array<BodyControl>(bodies_)[pair(from, to)];
  }
  [[nodiscard]] RingMemory ring(Lane lane, std::size_t from, std::size_t to) const;
  [[nodiscard]] PoolView pool(std::size_t slot) const;

  // For a survivor, once the other of the two is dead.
  void clear_pair(std::size_t survivor, std::size_t dead) const;

  // For HostLoad.
  [[nodiscard]] bool at_most_awake(std::size_t most) const;

 private:
  template <typename T>
  [[nodiscard]] T* array(std::size_t offset) const {
    return reinterpret_cast<T*>(base_ + offset);
  }
  [[nodiscard]] std::size_t pair(std::size_t from, std::size_t to) const;

  std::size_t slots_;
  PerLane<std::size_t> ring_size_;
  std::size_t window_;
  std::size_t pool_size_;

  // Offsets.
  PerLane<std::size_t> consumed_;
  std::size_t bodies_;
  std::size_t returned_;
  PerLane<std::size_t> porches_;
  PerLane<std::size_t> rings_;
  std::size_t pools_;
  std::size_t size_;

  std::byte* base_ = nullptr;
};

// One PE's end of a segment: what all of its consumers and producers have in common.
struct OwnEnd {
  Segment segment;
  Port& port;
  Pacing& pacing;
  Pe pe;
  std::size_t slot;

  [[nodiscard]] ControlBlock& control_block() const { return segment.control_block(slot); }
};

}  // namespace mpsystem::shm
