// How a new life takes over the slot of a dead one.
//
// Each neighbour that is older clears the memory that lies between the two when it hears of the
// loss, and greets the new life when it hears of that. Until then it may still be reading what the
// dead one wrote, so the new life waits for every greeting before it touches that memory.
#pragma once

#include <span>

#include "mpsystem/base/life.h"
#include "mpsystem/transports/shm/transport.h"

namespace mpsystem::shm {

// Before any other PE hears of this life.
void claim_slot(ControlBlock& own, std::uint32_t incarnation);

// For a life that is late. `roster` is as in Membership, and whoever posts to `news` must notify
// this PE's event count.
void await_greetings(const Segment& segment, const Neighbours& host, std::span<const Life> roster,
                     const News& news);

}  // namespace mpsystem::shm
