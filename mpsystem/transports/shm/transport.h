#pragma once

#include <memory>
#include <vector>

#include "mpsystem/transports/shm/segment.h"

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

// Reaches the PEs of this host. The segment's memory, `port` and `pacing` must outlive it.
std::unique_ptr<Transport> make_transport(const Segment& segment, Port& port, Pacing& pacing,
                                          const JobInfo& info,
                                          std::optional<std::size_t> direct_size);

}  // namespace mpsystem::shm
