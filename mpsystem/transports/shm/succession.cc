#include "mpsystem/transports/shm/succession.h"

#include "mpsystem/wait/news.h"

namespace mpsystem::shm {

// Neighbours may still be writing to the dead life. In this order, that leaves no ring active
// without news of it.
void claim_slot(ControlBlock& own, std::uint32_t incarnation) {
  own.news = 0;
  for (auto& word : own.active) {
    for (const Lane lane : all_lanes) word[lane] = 0;
  }
  own.event_count.relay().take();
  own.event_count.bell().take();
  own.sending = false;
  own.incarnation = incarnation;
  own.identity.take_from_this_process();
}

void await_greetings(const Segment& segment, const Neighbours& host, std::span<const Life> roster,
                     const News& news) {
  ControlBlock& own = segment.control_block(host.own_slot);
  for (std::size_t slot = 0; slot < host.pes.size(); ++slot) {
    if (slot == host.own_slot) continue;
    const Pe pe = host.pes[slot];
    const auto has_greeted = [&] {
      return segment.bodies(host.own_slot, slot).greeted == own.incarnation;
    };
    own.event_count.sleep_until(
        [&] { return has_greeted() || !roster[pe - 1].is_up || news.has_died(pe); });
    if (!has_greeted()) segment.clear_pair(host.own_slot, slot);
  }
  own.pool_top = 0;  // they have given back all that they will
}

}  // namespace mpsystem::shm
