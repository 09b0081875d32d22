#pragma once

#include <cstdint>

#include "mpsystem/types.h"

namespace mpsystem::testing {

// How many PEs the schedule of this seed has, from 2 to 1,024.
Pe pe_count_for(std::uint64_t seed);

// Plays a stress scenario on the simulated network and returns how many frames were sent. On a
// fault it throws std::runtime_error, with the command that replays it.
std::uint64_t play_schedule(std::uint64_t seed);

}  // namespace mpsystem::testing
