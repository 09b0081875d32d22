#pragma once

#include <memory>
#include <vector>

#include "mpsystem/core/bootstrap.h"
#include "mpsystem/shm/segment.h"

namespace mpsystem::shm {

// The PEs of one host, in order: a PE's index here is its slot.
struct Neighbours {
  std::vector<Pe> pes;
  std::size_t own_slot = 0;
  Pe job_size;

  explicit Neighbours(const JobInfo& info);
  // For a PE of another host, the slot of the next one here, or else the number of slots.
  [[nodiscard]] std::size_t slot_of(Pe pe) const;
};

// Reaches the PEs of this host. The segment's memory and `context` must outlive it.
std::unique_ptr<Transport> make_transport(const Segment& segment, Context& context,
                                          const JobInfo& info,
                                          std::optional<std::size_t> direct_size);

// For a job that is all in one segment: sets context.pacing, as Bootstrap::join must.
Membership sole_host_membership(const std::string& backend, Pe self, const Segment& segment,
                                std::size_t cores, std::optional<std::size_t> direct_size,
                                Context& context);

}  // namespace mpsystem::shm
