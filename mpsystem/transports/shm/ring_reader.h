#pragma once

#include <bit>
#include <utility>

#include "mpsystem/transports/shm/ring.h"

namespace mpsystem::shm {

class RingReader : public RingView {
 public:
  using RingView::RingView;

  [[nodiscard]] bool has_record() const { return header_at(position_).load() != 0; }

  // The rest are for the first record, after has_record.
  [[nodiscard]] RingHeader header() const {
    return std::bit_cast<RingHeader>(header_at(position_).load(std::memory_order_relaxed));
  }

  // Returns whether the header was `moved`. There may then be no record yet.
  bool follow_move() {
    if (header().kind != RecordKind::moved || bytes_ == ring_) return false;
    leave_porch();
    return true;
  }

  // Fills `into` from the payload, less its first `skip` bytes.
  void copy(Buffer into, std::size_t skip = 0) const {
    MPSYSTEM_AUDIT(skip + into.size() <= header().size);
    const std::size_t start = offset(position_ + header_size + skip);
    const std::size_t to_end = capacity_ - start;
    if (into.size() <= to_end) return copy_bytes(into.data(), {bytes_ + start, into.size()});
    copy_bytes(into.data(), {bytes_ + start, to_end});
    copy_bytes(into.data() + to_end, {bytes_, into.size() - to_end});
  }

  // Moves past the record, whose header gave this size. Returns whether to notify the writer's
  // event count.
  [[nodiscard]] bool pop(std::size_t size) {
    MPSYSTEM_AUDIT(size == header().size);
    position_ += header_size + padded(size);
    // In batches, so that a writer that waits for room does not fight for this line.
    if (position_ - reported_ < std::min<std::size_t>(capacity_ / 8, 65536)) return false;
    reported_ = position_;
    return consumed_.report(position_);
  }

  // Calls `visit` with a reader at each record in turn, and takes none. The writer may add a
  // ringful at most.
  template <typename Visit>
  void for_each_record(Visit visit) const {
    for (RingReader ahead = *this; ahead.has_record();) {
      if (ahead.follow_move()) continue;
      visit(std::as_const(ahead));
      ahead.position_ += header_size + padded(ahead.header().size);
    }
  }

 private:
  static_assert(RingMemory::porch_size < min_capacity / 8, "pop must not report from the porch");

  std::uint64_t reported_ = 0;
};

}  // namespace mpsystem::shm
