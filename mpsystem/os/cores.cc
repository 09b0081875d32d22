#include "mpsystem/os/cores.h"

#include <algorithm>

#include "mpsystem/os/cgroup.h"
#include "mpsystem/os/kernel_file.h"

namespace mpsystem::os {
namespace {

// Without a quota, version 2 says "max" and version 1 says -1.
std::optional<std::size_t> quota_in(const std::string& group, bool version_2) {
  long quota = 0;
  long period = 0;
  if (version_2) {
    kernel_file(group + "/cpu.max") >> quota >> period;
  } else {
    kernel_file(group + "/cpu.cfs_quota_us") >> quota;
    if (quota > 0) kernel_file(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::max(quota / period, 1L);
}

}  // namespace

std::optional<std::size_t> cpu_quota(const std::string& root) {
  std::optional<std::size_t> least;
  for (const auto& [folder, version_2] : cgroups("cpu", root)) {
    const std::optional<std::size_t> quota = quota_in(folder, version_2);
    if (quota && (!least || quota < least)) least = quota;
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
