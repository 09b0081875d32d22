#pragma once

#include <bit>

#include "mpsystem/shm/ring.h"

namespace mpsystem::shm {

class RingWriter : public RingView {
 public:
  using RingView::RingView;

  // Whether a message can be written, or at least begun if it does not fit. After a no, the reader
  // reports that room is wanted.
  bool has_room(std::size_t size) {
    return ensure(header_size + padded(fits(size) ? size : piece()) + slack);
  }

  // Writes a message of at most piece() bytes.
  void put(Opcode opcode, Bytes payload) {
    const std::uint64_t start = position_;
    position_ += header_size + padded(payload.size());
    MPSYSTEM_AUDIT(payload.size() <= piece() && position_ + header_size <= limit_);
    header_at(position_).store(0, std::memory_order_relaxed);
    copy_in(start + header_size, payload);
    publish(start, opcode, payload.size());
    claim_ahead();
  }

  // Begins a larger one. Its payload must follow, through stream, before anything else.
  void open(Opcode opcode, std::size_t size) {
    publish(position_, opcode, size);
    position_ += header_size;
  }

  // As has_room, for the next piece of the open message.
  bool can_stream(Bytes rest) { return ensure(std::min(rest.size(), piece()) + slack); }

  // Writes the next piece of `rest`, and returns what is then left.
  Bytes stream(Bytes rest) {
    const std::size_t count = std::min(rest.size(), piece());
    copy_in(position_, rest.first(count));
    position_ += padded(count);
    if (count == rest.size()) header_at(position_).store(0, std::memory_order_relaxed);
    control_->streamed.store(position_);
    return rest.subspan(count);
  }

  // After a streamed message, while the reader is still copying it out: takes free cache lines
  // for the start of another like it, to spare that its misses. The reader keeps the lines of the
  // header that it is about to poll.
  void claim_for_next(std::size_t size) {
    const std::uint64_t end = std::min(position_ + std::min(size, prefetched_span), limit_);
    for (std::uint64_t at = position_ + line_pair; at < end; at += cache_line) claim(at);
  }

 private:
  // For padding and the next header's place.
  static constexpr std::size_t slack = 2 * header_size;

  bool ensure(std::size_t count) { return position_ + count <= limit_ || refresh_limit(count); }

  bool refresh_limit(std::size_t count) {
    limit_ = control_->consumed.load() + capacity_;
    MPSYSTEM_AUDIT(position_ <= limit_ && limit_ <= position_ + capacity_);
    if (position_ + count <= limit_) return true;
    if (!control_->wants_room.load()) control_->wants_room.store(true);
    // The reader may have made room just before it could see the flag.
    limit_ = control_->consumed.load() + capacity_;
    return position_ + count <= limit_;
  }

  // Publishing is a fence, which waits until this core owns the record's cache lines. They were
  // last the reader's, so ask for them early.
  void claim_ahead() {
    constexpr std::size_t distance = 1024;
    if (position_ + distance < limit_) claim(position_ + distance);
  }

  void claim(std::uint64_t position) {
    const std::byte* const line = bytes_ + offset(position);
#if defined(__x86_64__)
    asm volatile("prefetchw %0" : : "m"(*line));  // the built-in needs a compiler flag for this
#else
    __builtin_prefetch(line, 1);
#endif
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

  void publish(std::uint64_t position, Opcode opcode, std::size_t size) {
    const RingHeader header{static_cast<std::uint32_t>(size), static_cast<std::uint16_t>(opcode),
                            RingHeader::published};
    header_at(position).store(std::bit_cast<std::uint64_t>(header));
  }

  std::uint64_t limit_ = 0;  // writing may go up to here, as of the last look at the reader
};

}  // namespace mpsystem::shm
