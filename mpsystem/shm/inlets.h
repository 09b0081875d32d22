#pragma once

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "mpsystem/shm/inlet.h"

namespace mpsystem::shm {

// One lane's inlets, served round-robin. Only those marked active in the mailbox are looked at, so
// a poll costs no more for having many neighbours.
class Inlets {
 public:
  // `pes` is by slot.
  Inlets(const Segment& segment, Lane lane, const std::vector<Pe>& pes, std::size_t own_slot,
         Intake& intake, Transport& transport);

  // As Transport::poll.
  const Offer* next(std::size_t direct_capacity) {
    for (std::size_t untried = group_count_; untried > 0; --untried) {
      Group& group = *current_;
      const unsigned first = group.turn;
      std::uint64_t active = std::rotr(group.active->load(), static_cast<int>(first));
      for (; active != 0; active &= active - 1) {
        const unsigned bit = (first + static_cast<unsigned>(std::countr_zero(active))) % 64;
        Inlet& inlet = *group.inlets[bit];
        if ((inlet.stirring() || stays_active(group, bit)) &&
            inlet.ready(intake_, direct_capacity)) {
          group.turn = bit;
          return &inlet.message();
        }
      }
      current_ = group.next;
    }
    return nullptr;
  }

  // As Transport::take.
  bool take(std::byte* into) {
    Group& group = *current_;
    current_ = group.next;
    return group.inlets[group.turn++]->take(intake_, into);
  }

 private:
  // The 64 slots of one word of the mailbox.
  struct Group {
    std::atomic<std::uint64_t>* active = nullptr;
    Group* next = nullptr;
    unsigned turn = 0;
    std::array<std::unique_ptr<Inlet>, 64> inlets;
  };

  bool stays_active(Group& group, unsigned bit) {
    return ++group.inlets[bit]->idle_polls >= active_polls_ && !deactivate(group, bit);
  }
  bool deactivate(Group& group, unsigned bit);

  Intake& intake_;
  Mailbox& mailbox_;
  Lane lane_;
  unsigned active_polls_;
  std::size_t group_count_;
  std::vector<Group> groups_;
  Group* current_;
};

}  // namespace mpsystem::shm
