#include "mpsystem/os/host_memory.h"

#include <algorithm>
#include <optional>

#include "mpsystem/os/cgroup.h"
#include "mpsystem/os/kernel_file.h"

namespace mpsystem::os {
namespace {

// The number after the word `name`, or the first in the file if that is empty.
std::optional<std::size_t> figure_in(const std::string& path, const std::string& name = "") {
  std::istringstream file = kernel_file(path);
  for (std::string word; word != name && file >> word;) continue;
  std::size_t figure = 0;
  return file >> figure ? std::optional(figure) : std::nullopt;
}

}  // namespace

HostMemory HostMemory::read(const std::string& root) {
  HostMemory memory;
  if (const auto kibibytes = figure_in(root + "/proc/meminfo", "MemTotal:")) {
    memory.total = *kibibytes << 10;
    memory.available = figure_in(root + "/proc/meminfo", "MemAvailable:").value_or(*kibibytes)
                       << 10;
  }
  const std::size_t hosts = memory.total;
  for (const auto& [folder, version_2] : cgroups("memory", root)) {
    // Without a limit, version 2 says "max" and version 1 gives a huge number.
    const auto limit = figure_in(folder + (version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
    if (!limit || *limit >= hosts) continue;
    memory.total = std::min(memory.total, *limit);
    std::size_t used =
        figure_in(folder + (version_2 ? "/memory.current" : "/memory.usage_in_bytes")).value_or(0);
    for (const std::string files : {"active_file", "inactive_file"}) {
      const auto cached = figure_in(folder + "/memory.stat", version_2 ? files : "total_" + files);
      used -= std::min(used, cached.value_or(0));
    }
    memory.available = std::min(memory.available, *limit - std::min(used, *limit));
  }
  return memory;
}

}  // namespace mpsystem::os
