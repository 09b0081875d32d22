#include "mpsystem/os/cgroup.h"

#include "mpsystem/os/kernel_file.h"

namespace mpsystem::os {

// A container may show the host's path for a group that is mounted as the top. The walk up ends
// there.
std::vector<Cgroup> cgroups(const std::string& controller, const std::string& root) {
  std::vector<Cgroup> found;
  const std::string listed = "," + controller + ",";
  const std::string mounts = root + "/sys/fs/cgroup";
  const std::string own_mount = mounts + "/" + controller;
  std::istringstream groups = kernel_file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool version_2 = controllers.empty();
    if (!version_2 && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    if (path != "/") path += '/';
    for (std::size_t end = 0; (end = path.rfind('/')) != std::string::npos;) {
      path.erase(end);
      found.push_back({(version_2 ? mounts : own_mount) + path, version_2});
    }
  }
  return found;
}

}  // namespace mpsystem::os
