#pragma once

#include <string>
#include <vector>

namespace mpsystem::os {

struct Cgroup {
  std::string folder;
  bool version_2 = false;
};

// This process's groups for a controller such as "cpu", and all those above them. `root` goes
// before every path.
std::vector<Cgroup> cgroups(const std::string& controller, const std::string& root);

}  // namespace mpsystem::os
