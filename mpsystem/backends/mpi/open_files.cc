#include "mpsystem/backends/mpi/open_files.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <filesystem>

namespace mpsystem::mpi {
namespace {

constexpr rlim_t descriptors_per_peer = 4;
constexpr rlim_t spare_descriptors = 16;

// One end's IP address, as bytes. Empty for any other descriptor.
std::string address_of(int descriptor, int (*get_end)(int, sockaddr*, socklen_t*)) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } end{};
  socklen_t size = sizeof end;
  const auto bytes = [](const auto& address) {
    return std::string(reinterpret_cast<const char*>(&address), sizeof address);
  };
  if (get_end(descriptor, &end.any, &size) != 0) return {};
  if (end.any.sa_family == AF_INET) return bytes(end.v4.sin_addr);
  return end.any.sa_family == AF_INET6 ? bytes(end.v6.sin6_addr) : "";
}

}  // namespace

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

bool has_tcp_within_host(const std::set<int>& except) {
  return std::ranges::any_of(open_files(), [&](int descriptor) {
    if (except.contains(descriptor)) return false;
    const std::string own = address_of(descriptor, getsockname);
    return !own.empty() && own == address_of(descriptor, getpeername);
  });
}

std::string reserve_files(int tcp_peers) {
  rlimit limit{};
  if (tcp_peers == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0) return {};
  const rlim_t needed = open_files().size() + spare_descriptors +
                        descriptors_per_peer * static_cast<rlim_t>(tcp_peers);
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

}  // namespace mpsystem::mpi
