#include "mpsystem/transports/shm/pool.h"

namespace mpsystem::shm {

void PoolView::give_back(std::size_t slot, Bytes memory) const {
  const std::uint32_t place = place_of(memory.data());
  Returned& entry = returned_[place];
  entry = {top_.load(std::memory_order_relaxed), units_for(memory.size()),
           static_cast<std::uint32_t>(slot)};
  // Releases the entry, and this PE's reads of the memory, to reclaim.
  while (!top_.compare_exchange_weak(entry.next, place + 1, std::memory_order_release,
                                     std::memory_order_relaxed)) {
  }
}

Pool::Pool(const PoolView& view, std::size_t slots)
    : PoolView(view),
      free_{{0, units_for(size())}},
      free_units_(units_for(size())),
      held_(slots),
      sent_(free_units_) {}

std::vector<Pool::Extent>::iterator Pool::find(std::size_t slot, std::uint32_t units) {
  if (is_pinned) {
    if (is_pinned()) return free_.end();
    is_pinned = nullptr;
  }
  const auto first_fit = [&] {
    if (held_[slot] + 2 * units > free_units_) return free_.end();
    return std::ranges::find_if(free_, [&](const Extent& each) { return each.units >= units; });
  };
  if (const auto found = first_fit(); found != free_.end()) return found;
  reclaim();
  return first_fit();
}

std::byte* Pool::allocate(std::size_t slot, std::size_t size) {
  const std::uint32_t units = units_for(size);
  auto extent = find(slot, units);
  MPSYSTEM_ASSERT(units > 0 && extent != free_.end());
  std::uint32_t place = extent->place;

  const auto ahead = std::find_if(extent, free_.end(), [&](const Extent& each) {
    return std::max(each.place, cursor_) + units <=
           std::min(each.place + each.units, units_for(rotation));
  });
  if (ahead != free_.end()) {
    extent = ahead;
    place = std::max(ahead->place, cursor_);
  }
  cursor_ = place + units;

  const Extent after{cursor_, extent->place + extent->units - cursor_};
  extent->units = place - extent->place;
  if (after.units == 0) {
    if (extent->units == 0) free_.erase(extent);
  } else if (extent->units == 0) {
    *extent = after;
  } else {
    free_.insert(extent + 1, after);
  }
  free_units_ -= units;
  held_[slot] += units;
  return at(place);
}

void Pool::free(std::size_t slot, std::uint32_t place, std::uint32_t units) {
  if (units == 0) return;
  MPSYSTEM_ASSERT(slot < held_.size() && held_[slot] >= units);
  held_[slot] -= units;
  free_units_ += units;

  auto extent = std::ranges::lower_bound(free_, place, {}, &Extent::place);
  MPSYSTEM_ASSERT(extent == free_.end() || place + units <= extent->place);
  if (extent != free_.end() && place + units == extent->place) {
    *extent = {place, units + extent->units};
  } else {
    extent = free_.insert(extent, {place, units});
  }
  if (extent == free_.begin()) return;
  Extent& before = extent[-1];
  MPSYSTEM_ASSERT(before.place + before.units <= place);
  if (before.place + before.units < place) return;
  before.units += extent->units;
  free_.erase(extent);
}

void Pool::reclaim() {
  if (top_.load(std::memory_order_relaxed) == 0) return;
  for (std::uint32_t next = top_.exchange(0, std::memory_order_acquire); next != 0;) {
    MPSYSTEM_ASSERT(next <= units_for(size()));
    const Returned entry = returned_[next - 1];
    free(entry.slot, next - 1, entry.units);
    sent_[next - 1] = {};
    next = entry.next;
  }
}

void Pool::reclaim_from(std::size_t slot) {
  reclaim();
  for (std::uint32_t place = 0; held_[slot] != 0 && place < sent_.size(); ++place) {
    if (sent_[place].slot == slot) free(slot, place, std::exchange(sent_[place], {}).units);
  }
}

}  // namespace mpsystem::shm
