#pragma once

#include <cstddef>
#include <limits>
#include <string>

namespace mpsystem::os {

// In bytes: the host's, or that of a cgroup of this process's where that is less.
struct HostMemory {
  // What is not known has no limit. `root` goes before every path.
  static HostMemory read(const std::string& root = "");

  std::size_t total = std::numeric_limits<std::size_t>::max();
  std::size_t available = total;  // free, or holding files that the kernel can drop
};

}  // namespace mpsystem::os
