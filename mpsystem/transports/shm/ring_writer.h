#pragma once

#include <bit>

#include "mpsystem/transports/shm/ring.h"

namespace mpsystem::shm {

class RingWriter : public RingView {
 public:
  using RingView::RingView;

  // For a record with this much payload. After a no, the reader reports that room is wanted.
  bool has_room(std::size_t size) {
    const std::uint64_t end = position_ + header_size + padded(size) + header_size;
    return end <= limit_ || refresh_limit(end);
  }

  // After has_room. The payload is `head`, then `tail`.
  void put(RecordKind kind, Opcode opcode, Bytes head, Bytes tail = {}) {
    const std::uint64_t start = position_;
    const std::size_t size = head.size() + tail.size();
    position_ += header_size + padded(size);
    MPSYSTEM_AUDIT(size <= max_payload() && position_ + header_size <= limit_);
    header_at(position_).store(0, std::memory_order_relaxed);
    copy_in(start + header_size, head);
    if (!tail.empty()) copy_in(start + header_size + head.size(), tail);
    const RingHeader header{static_cast<std::uint32_t>(size), static_cast<std::uint16_t>(opcode),
                            kind};
    header_at(start).store(std::bit_cast<std::uint64_t>(header));
    claim_ahead();
  }

  // The next put notifies the reader of this too.
  void move_into_ring() {
    if (bytes_ == ring_) return;
    const std::atomic_ref last_in_porch = header_at(position_);
    leave_porch();
    header_at(position_).store(0, std::memory_order_relaxed);  // an earlier life may have used it
    last_in_porch.store(std::bit_cast<std::uint64_t>(RingHeader{.kind = RecordKind::moved}));
    limit_ = capacity_;
  }

 private:
  [[gnu::noinline]] bool refresh_limit(std::uint64_t end) {
    if (bytes_ != ring_) {
      move_into_ring();
      return true;
    }
    return consumed_.is([&](std::uint64_t consumed) {
      limit_ = consumed + capacity_;
      MPSYSTEM_AUDIT(consumed <= position_ && position_ <= limit_);
      return end <= limit_;
    });
  }

  // Publishing is a fence, which waits until this core owns the record's cache lines. They were
  // last the reader's, so ask for them early.
  void claim_ahead() {
    constexpr std::size_t distance = 1024;
    if (position_ + distance < limit_) prefetch_to_write(bytes_ + offset(position_ + distance));
  }

  void copy_in(std::uint64_t position, Bytes from) {
    const std::size_t to_end = capacity_ - offset(position);
    if (from.size() <= to_end) {
      copy_bytes(bytes_ + offset(position), from);
    } else {
      copy_bytes(bytes_ + offset(position), from.first(to_end));
      copy_bytes(bytes_, from.subspan(to_end));
    }
  }

  // Writing may go up to here, as of the last look at the reader.
  std::uint64_t limit_ = RingMemory::porch_size;
};

}  // namespace mpsystem::shm
