#include "mpsystem/os/open_files.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

namespace mpsystem::os {

std::set<int> open_files() {
  std::set<int> listed;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", failure)) {
    listed.insert(std::stoi(entry.path().filename()));
  }
  std::erase_if(listed,
                [](int descriptor) { return fcntl(descriptor, F_GETFD) < 0; });  // the list's own
  return listed;
}

std::string reserve_files(std::size_t tcp_peers, std::size_t files_per_peer) {
  constexpr rlim_t spare_descriptors = 16;
  rlimit limit{};
  if (tcp_peers == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0) return {};
  const rlim_t needed = open_files().size() + spare_descriptors + files_per_peer * tcp_peers;
  // A small job leaves the limit alone, which keeps descriptors within the reach of select.
  if (needed <= limit.rlim_cur / 4) return {};
  // The program keeps the room that it had, as far as that goes.
  const rlimit raised{std::min(limit.rlim_cur + needed, limit.rlim_max), limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  if (limit.rlim_cur >= needed) return {};
  return "talking to " + std::to_string(tcp_peers) + " PEs over TCP may take " +
         std::to_string(needed) + " open files, but the limit (ulimit -n) is " +
         std::to_string(limit.rlim_cur);
}

}  // namespace mpsystem::os
