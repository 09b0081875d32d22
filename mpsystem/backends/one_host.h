#pragma once

#include "mpsystem/engine/backend.h"
#include "mpsystem/transports/shm/transport.h"

namespace mpsystem {

// For a job that is all in one segment: sets `pacing`, as Backend::join must.
Membership one_host_membership(const std::string& backend, Pe self, const shm::Segment& segment,
                               std::size_t cores, std::optional<std::size_t> direct_size,
                               Port& port, Pacing& pacing);

}  // namespace mpsystem
