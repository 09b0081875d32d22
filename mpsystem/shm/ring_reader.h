#pragma once

#include <bit>

#include "mpsystem/shm/ring.h"

namespace mpsystem::shm {

// Reads one message at a time: open, then read until nothing is unread.
class RingReader : public RingView {
 public:
  using RingView::RingView;

  [[nodiscard]] bool has_header() const { return header_at(position_).load() != 0; }

  // After has_header.
  [[nodiscard]] RingHeader header() const {
    return std::bit_cast<RingHeader>(header_at(position_).load(std::memory_order_relaxed));
  }

  // Moves past the header, which gave this size.
  void open(std::size_t size) {
    position_ += header_size;
    unread_ = size;
    written_ = size <= piece() ? position_ + size : position_;
  }

  [[nodiscard]] std::size_t unread() const { return unread_; }

  // How much of that the writer has written.
  std::size_t available() {
    if (written_ < position_ + unread_) written_ = std::max(written_, control_->streamed.load());
    return std::min<std::size_t>(unread_, written_ - position_);
  }

  // Copies `count` available bytes to `into`, unless that is null. Returns whether the writer wants
  // to hear of the room that this has made.
  [[nodiscard]] bool read(std::byte* into, std::size_t count) {
    MPSYSTEM_AUDIT(count <= unread_ && position_ + count <= written_);
    if (into != nullptr) {
      const std::size_t to_end = capacity_ - offset(position_);
      copy_out(into, {bytes_ + offset(position_), std::min(count, to_end)});
      if (count > to_end) copy_out(into + to_end, {bytes_, count - to_end});
    }
    unread_ -= count;
    position_ += count;
    if (unread_ == 0) position_ = padded(position_);

    // In batches, so that a writer that waits for room does not fight for this line.
    if (position_ - reported_ < batch()) return false;
    reported_ = position_;
    control_->consumed.store(position_);
    return control_->wants_room.load() && control_->wants_room.exchange(false);
  }

  [[nodiscard]] std::size_t batch() const { return std::min<std::size_t>(capacity_ / 8, 65536); }

 private:
  void copy_out(std::byte* into, Bytes from) const {
    if (from.size() < largest_piece || unread_ > prefetched_span) return copy_bytes(into, from);
    copy_fetching_ahead(into, from);
  }

  // The bytes are in another core's cache, and memcpy asks for too few of its lines at a time.
  [[gnu::noinline]] static void copy_fetching_ahead(std::byte* into, Bytes from) {
    constexpr std::size_t distance = 2048;
    static_assert(distance <= largest_piece);
    const auto fetch = [&](std::size_t at) { __builtin_prefetch(&from[at], 0, 2); };
    for (std::size_t at = 0; at < distance; at += cache_line) fetch(at);
    std::size_t done = 0;
    for (; done + distance < from.size(); done += cache_line) {
      fetch(done + distance);
      std::memcpy(into + done, &from[done], cache_line);
    }
    copy_bytes(into + done, from.subspan(done));
  }

  std::size_t unread_ = 0;
  std::uint64_t written_ = 0;   // as of the last look at the writer
  std::uint64_t reported_ = 0;  // RingControl::consumed
};

}  // namespace mpsystem::shm
