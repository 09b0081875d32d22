// The PEs of a job as a periodic grid.
#pragma once

#include <cstdint>
#include <vector>

#include "mpsystem/types.h"

namespace mpsystem {

enum class Direction : std::uint8_t { backward, forward };

// PE 1 is at the origin, and the coordinate along axis 0 changes fastest. A grid sends nothing.
class MPSYSTEM_API Grid {
 public:
  // `extents` gives the number of PEs along each axis. Those that are 0 are chosen to be as equal
  // as the job allows, largest first. Throws Error unless the grid holds exactly the job's PEs.
  Grid(const JobInfo& job, std::vector<Pe> extents);

  [[nodiscard]] std::size_t axes() const { return extents_.size(); }
  [[nodiscard]] Pe extent(std::size_t axis) const;

  // This PE's, from 0.
  [[nodiscard]] Pe coordinate(std::size_t axis) const;

  // The PE one step from this one, wrapping round at the ends. It may be this one.
  [[nodiscard]] Pe neighbour(std::size_t axis, Direction direction) const;

 private:
  [[nodiscard]] Pe stride(std::size_t axis) const;

  Pe this_pe_;
  std::vector<Pe> extents_;
};

}  // namespace mpsystem
