#pragma once

#include <bit>
#include <memory>
#include <vector>

#include "mpsystem/transports/shm/consumer.h"
#include "mpsystem/transports/shm/transport.h"

namespace mpsystem::shm {

// One lane's consumers, served in turn. Only those marked active in the control block are looked
// at, so a poll costs no more for having many neighbours.
class Consumers {
 public:
  Consumers(const OwnEnd& own, Lane lane, const Neighbours& host, Transport& transport);

  // As Transport::poll.
  [[gnu::always_inline]] const Offer* next(Pe turn, std::size_t direct_capacity) {
    const std::size_t first = slot_from_[turn];
    if (words_ > 1) return next_of_many(first, direct_capacity);
    return next_among(std::rotr(active_in(0).load(), static_cast<int>(first)), 0, first,
                      direct_capacity);
  }

  // For a sender that has a message on offer.
  Consumer& from(Pe sender) { return *consumers_[slot_from_[sender]]; }
  void survey(Survey& into);

  // As Severable's. It returns the consumer, and makes another for the next life.
  std::unique_ptr<Consumer> cut_off(std::size_t slot,
                                    const std::function<void(const Offer&)>& salvage);
  // A writer that died may have marked its ring active and said nothing of that.
  void activate(std::size_t slot);

 private:
  // `active` is from this word of the control block, rotated right by `rotation`.
  [[gnu::always_inline]] const Offer* next_among(std::uint64_t active, std::size_t word,
                                                 std::size_t rotation,
                                                 std::size_t direct_capacity) {
    for (; active != 0; active &= active - 1) {
      const std::size_t slot =
          word * 64 + (static_cast<std::size_t>(std::countr_zero(active)) + rotation) % 64;
      Consumer& consumer = consumers_[slot] ? *consumers_[slot] : make_consumer(slot);
      if ((consumer.stirring() || stays_active(slot)) && consumer.ready(direct_capacity)) {
        return &consumer.message();
      }
    }
    return nullptr;
  }
  Consumer& make_consumer(std::size_t slot);
  const Offer* next_of_many(std::size_t first, std::size_t direct_capacity);

  [[nodiscard]] std::atomic<std::uint64_t>& active_in(std::size_t word) const {
    return control_block_.active[word][lane_];
  }
  bool stays_active(std::size_t slot) {
    return ++consumers_[slot]->idle_polls >= active_polls_ && !deactivate(slot);
  }
  bool deactivate(std::size_t slot);

  const OwnEnd& own_;
  const Neighbours& host_;
  Transport& transport_;
  ControlBlock& control_block_;
  Lane lane_;
  unsigned active_polls_;
  std::size_t words_;  // of the control block, that this host's slots use
  std::vector<std::unique_ptr<Consumer>> consumers_;  // by slot, from its first message on
  std::vector<std::uint16_t> slot_from_;  // by PE number: the first slot in turn from there
};

}  // namespace mpsystem::shm
