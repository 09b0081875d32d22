#include "mpsystem/shm/segment.h"

#include <bit>

namespace mpsystem::shm {
namespace {

constexpr std::size_t ring_budget = std::size_t{32} << 20;
constexpr std::size_t largest_default_ring = std::size_t{4} << 20;
constexpr std::size_t page_size = 4096;

std::size_t default_ring_size(std::size_t pairs) {
  return std::clamp(std::bit_floor(ring_budget / std::max<std::size_t>(pairs, 1)),
                    RingView::min_capacity, largest_default_ring);
}

}  // namespace

Segment::Segment(std::size_t slots, std::optional<std::size_t> ring_size)
    : slots_(slots), data_ring_size_(ring_size.value_or(default_ring_size(pairs()))) {
  const std::size_t controls_size = pairs() * sizeof(RingControl);
  controls_.data = slots * sizeof(Mailbox);
  controls_.system = controls_.data + controls_size;
  rings_.data = (controls_.system + controls_size + page_size - 1) / page_size * page_size;
  rings_.system = rings_.data + pairs() * data_ring_size_;
}

Mailbox& Segment::mailbox(std::size_t slot) const {
  return reinterpret_cast<Mailbox*>(base_)[slot];
}

RingControl& Segment::control(Lane lane, std::size_t from, std::size_t to) const {
  return reinterpret_cast<RingControl*>(base_ + controls_[lane])[pair(from, to)];
}

Buffer Segment::ring(Lane lane, std::size_t from, std::size_t to) const {
  const std::size_t size = lane == Lane::data ? data_ring_size_ : system_ring_size;
  return {base_ + rings_[lane] + pair(from, to) * size, size};
}

}  // namespace mpsystem::shm
