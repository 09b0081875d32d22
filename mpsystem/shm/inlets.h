#pragma once

#include <bit>
#include <memory>
#include <vector>

#include "mpsystem/shm/inlet.h"
#include "mpsystem/shm/transport.h"

namespace mpsystem::shm {

// One lane's inlets, served in turn. Only those marked active in the mailbox are looked at, so
// a poll costs no more for having many neighbours.
class Inlets {
 public:
  Inlets(const Segment& segment, Lane lane, const Neighbours& host, Intake& intake,
         Transport& transport);

  // As Transport::poll.
  const Offer* next(Pe turn, std::size_t direct_capacity) {
    const std::size_t first = slot_from_[turn];
    // The first word is read twice: from the turn on, and in the end up to it.
    std::uint64_t mask = ~std::uint64_t{0} << first % 64;
    std::size_t word = first / 64;
    for (std::size_t left = words_;; --left) {
      for (std::uint64_t active = active_in(word).load() & mask; active != 0;
           active &= active - 1) {
        const std::size_t slot = word * 64 + static_cast<std::size_t>(std::countr_zero(active));
        Inlet& inlet = *inlets_[slot];
        if ((inlet.stirring() || stays_active(slot)) && inlet.ready(intake_, direct_capacity)) {
          return &inlet.message();
        }
      }
      if (left == 0) return nullptr;
      word = word + 1 == words_ ? 0 : word + 1;
      mask = left == 1 ? (std::uint64_t{1} << first % 64) - 1 : ~std::uint64_t{0};
    }
  }

  // As Transport::take.
  bool take(Pe sender, std::byte* into) { return inlets_[slot_from_[sender]]->take(intake_, into); }

 private:
  [[nodiscard]] std::atomic<std::uint64_t>& active_in(std::size_t word) const {
    return mailbox_.active[word][lane_];
  }
  bool stays_active(std::size_t slot) {
    return ++inlets_[slot]->idle_polls >= active_polls_ && !deactivate(slot);
  }
  bool deactivate(std::size_t slot);

  Intake& intake_;
  Mailbox& mailbox_;
  Lane lane_;
  unsigned active_polls_;
  std::size_t words_;                           // of the mailbox, that this host's slots use
  std::vector<std::unique_ptr<Inlet>> inlets_;  // by slot
  std::vector<std::uint16_t> slot_from_;        // by PE number: the first slot in turn from there
};

}  // namespace mpsystem::shm
