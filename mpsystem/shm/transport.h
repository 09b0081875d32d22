#pragma once

#include <memory>
#include <vector>

#include "mpsystem/shm/segment.h"

namespace mpsystem::shm {

// The PEs of one host, in order: a PE's index here is its slot.
struct Neighbours {
  std::vector<Pe> pes;
  std::size_t own_slot = 0;

  explicit Neighbours(const JobInfo& info);
};

// Reaches the PEs of this host. The segment's memory and `context` must outlive it.
std::unique_ptr<Transport> make_transport(const Segment& segment, Context& context,
                                          const JobInfo& info);

}  // namespace mpsystem::shm
