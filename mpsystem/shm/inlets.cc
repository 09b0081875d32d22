#include "mpsystem/shm/inlets.h"

namespace mpsystem::shm {
namespace {

// A data ring stays marked active for this many empty polls. Meanwhile its writer touches nothing
// but the ring; afterwards, polling does not touch the ring at all.
constexpr unsigned active_data_polls = 512;

}  // namespace

Inlets::Inlets(const Segment& segment, Lane lane, const std::vector<Pe>& pes, std::size_t own_slot,
               Intake& intake, Transport& transport)
    : intake_(intake),
      mailbox_(segment.mailbox(own_slot)),
      lane_(lane),
      active_polls_(lane == Lane::data ? active_data_polls : 1),
      group_count_((pes.size() + 63) / 64),
      groups_(group_count_),
      current_(groups_.data()) {
  for (std::size_t index = 0; index < group_count_; ++index) {
    groups_[index].active = &mailbox_.active[index][lane];
    groups_[index].next = &groups_[(index + 1) % group_count_];
  }
  for (std::size_t slot = 0; slot < pes.size(); ++slot) {
    if (slot == own_slot) continue;
    groups_[slot / 64].inlets[slot % 64] = std::make_unique<Inlet>(
        segment, slot, own_slot, Offer{{pes[slot], 0, 0}, lane, &transport});
  }
}

// Each bit is cleared first and then checked, since a writer that saw it set did not set it again.
// Returns false if a message has slipped in.
bool Inlets::deactivate(Group& group, unsigned bit) {
  const std::uint64_t mask = std::uint64_t{1} << bit;
  group.active->fetch_and(~mask);
  if (group.inlets[bit]->stirring()) {
    group.active->fetch_or(mask);
    return false;
  }
  mailbox_.news.fetch_and(~Mailbox::active_in(lane_));
  if (std::ranges::any_of(groups_, [](const Group& each) { return each.active->load() != 0; })) {
    mailbox_.news.fetch_or(Mailbox::active_in(lane_));
  }
  return true;
}

}  // namespace mpsystem::shm
