#include "mpsystem/backends/meeting.h"

#include <algorithm>

namespace mpsystem {
std::size_t Meeting::size_for(int count) {
  const auto page = static_cast<std::size_t>(getpagesize());
  return (sizeof(Shared) + static_cast<std::size_t>(count) * sizeof(Slot) + page - 1) / page * page;
}

void Meeting::barrier() {
  const auto count = static_cast<std::uint64_t>(count_);
  const std::uint64_t before = shared().arrivals++;
  const std::uint64_t complete = (before / count + 1) * count;
  if (before + 1 == complete) shared().arrived.notify();
  shared().arrived.sleep_until([&] { return shared().arrivals >= complete; });
}

bool Meeting::begin_tally(std::span<const Tally> for_each_pe) {
  for (Pe pe = main_pe; pe <= for_each_pe.size(); ++pe) {
    const Tally& tally = for_each_pe[pe - 1];
    if (tally.frames != 0) slot_of(pe).frames += tally.frames;
    if (tally.status != 0) slot_of(pe).status += tally.status;
  }
  return ++shared().tallied == count_;
}

std::optional<Tally> Meeting::test_tally(Pe self) const {
  if (shared().tallied < count_) return std::nullopt;
  return Tally{slot_of(self).frames, slot_of(self).status};
}

void Meeting::pass_turn(Pe to) {
  shared().turn = to;
  slot_of(to).event_count.notify();
}

void Meeting::await_turn(Pe self) {
  slot_of(self).event_count.sleep_until([&] { return shared().turn == self; });
}

// One blob at a time, so that the main PE never holds them all.
void Meeting::gather(Pe self, Bytes blob, const std::function<void(Pe, Bytes)>& consume) {
  auto& piece = shared().piece;
  if (self != main_pe) {
    Bytes rest = blob;
    do {
      await_turn(self);
      shared().blob_size = blob.size();
      const std::size_t length = std::min(rest.size(), piece.size());
      std::ranges::copy(rest.first(length), piece.begin());
      rest = rest.subspan(length);
      pass_turn(main_pe);
    } while (!rest.empty());
    return;
  }
  consume(main_pe, blob);
  for (Pe worker = main_pe + 1; worker <= static_cast<Pe>(count_); ++worker) {
    std::vector<std::byte> whole;
    do {
      pass_turn(worker);
      await_turn(main_pe);
      const std::size_t length = std::min(shared().blob_size - whole.size(), piece.size());
      whole.insert(whole.end(), piece.data(), piece.data() + length);
    } while (whole.size() < shared().blob_size);
    consume(worker, whole);
  }
}

}  // namespace mpsystem
