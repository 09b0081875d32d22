#include "mpsystem/os/cores.h"

#include <algorithm>
#include <fstream>

namespace mpsystem::os {
namespace {

// Without a quota, version 2 says "max" and version 1 says -1.
std::optional<std::size_t> quota_in(const std::string& group, bool version_2) {
  long quota = 0;
  long period = 0;
  if (version_2) {
    std::ifstream(group + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    if (quota > 0) std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::max(quota / period, 1L);
}

}  // namespace

// A container may show the host's path for a group that is mounted as the top. The walk up ends
// there.
std::optional<std::size_t> cpu_quota(const std::string& root) {
  std::optional<std::size_t> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool version_2 = controllers.empty();
    if (!version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string top = root + (version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    if (path != "/") path += '/';
    for (std::size_t end = 0; (end = path.rfind('/')) != std::string::npos;) {
      path.erase(end);
      const std::optional<std::size_t> quota = quota_in(top + path, version_2);
      if (quota && (!least || quota < least)) least = quota;
    }
  }
  return least;
}

Cores Cores::of_this_thread() {
  Cores cores;
  if (sched_getaffinity(0, sizeof cores.set_, &cores.set_) != 0) {
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &cores.set_);
  }
  cores.quota_ = cpu_quota().value_or(CPU_SETSIZE);
  return cores;
}

// The PEs of a host are taken to share their quota.
void Cores::add(const Cores& other) {
  CPU_OR(&set_, &set_, &other.set_);
  quota_ = std::max(quota_, other.quota_);
}

std::size_t Cores::count() const {
  return std::min(static_cast<std::size_t>(CPU_COUNT(&set_)), quota_);
}

}  // namespace mpsystem::os
