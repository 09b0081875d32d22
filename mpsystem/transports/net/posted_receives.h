#pragma once

#include <array>
#include <optional>

#include "mpsystem/transports/net/frame.h"
#include "mpsystem/transports/net/wire.h"

namespace mpsystem::net {

// Receives for one tag, posted ahead and from any PE, so that MPI's unexpected queue stays
// short. They are read in the order posted, which keeps each peer's frames in order.
class PostedReceives {
 public:
  struct Landed {
    Pe sender = 0;
    Bytes bytes;
  };

  PostedReceives(Wire& wire, Tag tag)
      : wire_(wire), channel_(tag), ahead_(tag == Tag::system ? 1 : depth) {
    repost();
  }

  // The oldest frame, if it has arrived. It stays until pop.
  const Landed* front() {
    if (landed_.sender != 0) return &landed_;
    // Reposting waits until now, to stay out of the way of a reply to the last frame.
    if (posted_ < oldest_ + ahead_) repost();
    Slot& slot = slots_[oldest_ % depth];
    const std::optional<Completion> completion = slot.request.test();
    if (!completion) return nullptr;
    landed_ = {completion->sender, {slot.block.data(), completion->size}};
    return &landed_;
  }

  void pop() {
    landed_.sender = 0;
    ++oldest_;
  }

 private:
  static constexpr std::size_t depth = 4;

  struct Slot {
    Block block{slice_capacity};
    Request request;
  };

  [[gnu::noinline]] void repost() {
    for (; posted_ < oldest_ + ahead_; ++posted_) {
      Slot& slot = slots_[posted_ % depth];
      slot.request = {wire_, wire_.receive(any_pe, channel_, {slot.block.data(), slice_capacity})};
    }
  }

  Wire& wire_;
  Tag channel_;
  // MPI compares each data frame with every system receive that was posted earlier.
  std::size_t ahead_;
  std::array<Slot, depth> slots_;
  std::size_t oldest_ = 0;
  std::size_t posted_ = 0;
  Landed landed_;
};

}  // namespace mpsystem::net
