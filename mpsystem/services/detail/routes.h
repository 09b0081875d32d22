#pragma once

#include <vector>

#include "mpsystem/services/active_messages.h"

namespace mpsystem::detail {

// For each destination, at [pe - 1], the PE that this one hands its messages to. With two levels,
// all that goes to another host enters it at one PE, which differs from sender to sender so that
// they share the forwarding.
std::vector<Pe> next_hops(const JobInfo& job, Routing routing);

}  // namespace mpsystem::detail
