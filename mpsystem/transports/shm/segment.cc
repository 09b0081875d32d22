#include "mpsystem/transports/shm/segment.h"

#include <bit>

namespace mpsystem::shm {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t page_alignment = 4096;

// A power of two: one share of `total`, within bounds.
std::size_t share(std::size_t total, std::size_t sharers, std::size_t least, std::size_t most) {
  return std::clamp(std::bit_floor(total / std::max<std::size_t>(sharers, 1)), least, most);
}

}  // namespace

Segment::Segment(std::size_t slots, std::optional<std::size_t> ring_size) : slots_(slots) {
  constexpr std::size_t least_ring = RingView::min_capacity;
  ring_size_ = {ring_size.value_or(share(4 * mebibyte, slots - 1, least_ring, 4 * mebibyte)),
                least_ring};
  // A quarter for one reader's window and a quarter for what it borrows make the half that it may
  // have.
  const std::size_t usual_pool = share(1024 * mebibyte, slots, 4 * mebibyte, 32 * mebibyte);
  window_ = ring_size.value_or(std::min(usual_pool / 4, 4 * mebibyte));
  pool_size_ = slots > 1 ? std::max(usual_pool, 4 * window_) : 0;

  const std::size_t pairs = slots * (slots - 1);
  size_ = 0;
  const auto append = [this](std::size_t bytes) {
    return std::exchange(size_,
                         size_ + (bytes + page_alignment - 1) / page_alignment * page_alignment);
  };
  append(slots * sizeof(ControlBlock));
  for (const Lane lane : all_lanes) {
    consumed_[lane] = append(pairs * sizeof(Progress));
    porches_[lane] = append(pairs * RingMemory::porch_size);
    rings_[lane] = append(pairs * ring_size_[lane]);
  }
  bodies_ = append(pairs * sizeof(BodyControl));
  returned_ = append(slots * PoolView::units_for(pool_size_) * sizeof(PoolView::Returned));
  pools_ = append(slots * pool_size_);
}

// Senders come in bands, and what one band sends to one PE lies together. In plain rows, a receiver
// would need a page table for each of its rings.
std::size_t Segment::pair(std::size_t from, std::size_t to) const {
  constexpr std::size_t band = 16;
  const std::size_t first = from / band * band;
  return first * (slots_ - 1) + (to < from ? to : to - 1) * std::min(band, slots_ - first) +
         (from - first);
}

RingMemory Segment::ring(Lane lane, std::size_t from, std::size_t to) const {
  const std::size_t index = pair(from, to);
  return {array<Progress>(consumed_[lane])[index],
          base_ + porches_[lane] + index * RingMemory::porch_size,
          {base_ + rings_[lane] + index * ring_size_[lane], ring_size_[lane]}};
}

PoolView Segment::pool(std::size_t slot) const {
  return {control_block(slot).pool_top,
          array<PoolView::Returned>(returned_) + slot * PoolView::units_for(pool_size_),
          {base_ + pools_ + slot * pool_size_, pool_size_}};
}

void Segment::clear_pair(std::size_t survivor, std::size_t dead) const {
  for (const auto& [from, to] : {std::pair(survivor, dead), {dead, survivor}}) {
    for (const Lane lane : all_lanes) ring(lane, from, to).clear();
    bodies(from, to).clear();
  }
}

bool Segment::at_most_awake(std::size_t most) const {
  std::size_t awake = 0;
  for (std::size_t slot = 0; slot < slots_ && awake <= most; ++slot) {
    const ControlBlock& block = control_block(slot);
    if (!block.event_count.awaited() && block.lives_lost <= block.incarnation) ++awake;
  }
  return awake <= most;
}

}  // namespace mpsystem::shm
